(if_statement condition: (_) @condition) @check
(guard_statement condition: (_) @condition (statements) @body) @check
((call_expression . (_) @callee) @assertion (#match? @callee "^(assert|precondition)$"))
(array_literal) @collection
