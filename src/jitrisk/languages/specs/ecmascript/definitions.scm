[
  (function_declaration) (generator_function_declaration) (method_definition)
  (function_expression) (generator_function) (arrow_function)
] @definition.function
[(class_declaration) (class)] @definition.class

(variable_declarator name: (_) @name) @binding
(assignment_expression left: (_) @name) @binding
(pair key: (_) @name) @binding
[(call_expression) (new_expression)] @wrapper.call
[(arguments) (parenthesized_expression) (await_expression)] @wrapper
[(export_statement) (lexical_declaration) (variable_declaration) (expression_statement)] @declaration
