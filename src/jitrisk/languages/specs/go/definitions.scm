(function_declaration) @definition.function
(method_declaration) @definition.method
(func_literal) @definition.lambda
[(type_spec) (type_alias)] @definition.type

(assignment_statement left: (_) @name) @binding
(short_var_declaration left: (_) @name) @binding
(var_spec name: (_) @name) @binding
(keyed_element key: (_) @name) @binding
(call_expression) @wrapper.call
[(argument_list) (parenthesized_expression) (expression_list) (literal_element)] @wrapper
[(type_declaration) (var_declaration)] @declaration
