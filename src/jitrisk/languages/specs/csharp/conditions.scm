(if_statement condition: (_) @condition) @check
((invocation_expression function: (_) @callee) @assertion (#match? @callee "^[A-Za-z_.:]*(Assert|ThrowIf)[A-Za-z_.]*$"))
[(initializer_expression) (collection_expression)] @collection
