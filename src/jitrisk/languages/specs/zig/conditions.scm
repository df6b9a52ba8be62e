(if_statement condition: (_) @condition) @check
((call_expression function: (_) @callee) @assertion (#match? @callee "^[A-Za-z_.:]*([aA]ssert|ASSERT)[A-Za-z_.]*$"))
(initializer_list) @collection
