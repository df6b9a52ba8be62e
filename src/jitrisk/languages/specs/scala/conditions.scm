(if_expression condition: (_) @condition) @check
((call_expression . (_) @callee) @assertion (#match? @callee "^(assert|require)$"))
