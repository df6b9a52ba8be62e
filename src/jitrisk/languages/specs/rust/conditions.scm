(if_expression condition: (_) @condition) @check
((macro_invocation macro: (_) @callee) @assertion (#match? @callee "^[A-Za-z_.:]*(assert|ensure)[A-Za-z_.]*$"))
(array_expression) @collection
