(function_declaration) @definition.function
(function_definition) @definition.lambda

(assignment_statement (variable_list) @name) @binding
(field name: (_) @name) @binding
(function_call) @wrapper.call
[(arguments) (expression_list) (parenthesized_expression)] @wrapper
(variable_declaration) @declaration
