(if_statement condition: (_) @condition) @check
(elseif_statement condition: (_) @condition) @check
((function_call . (_) @callee) @assertion (#match? @callee "^(assert)$"))
(table_constructor) @collection
