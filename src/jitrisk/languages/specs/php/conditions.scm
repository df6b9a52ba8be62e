(if_statement condition: (_) @condition) @check
(else_if_clause condition: (_) @condition) @check
((function_call_expression function: (_) @callee) @assertion (#match? @callee "^[A-Za-z_.:]*([aA]ssert|ASSERT)[A-Za-z_.]*$"))
(array_creation_expression) @collection
