[(function_definition) (method_declaration)] @definition.function
[(anonymous_function) (arrow_function)] @definition.lambda
[(class_declaration) (interface_declaration) (enum_declaration) (trait_declaration)] @definition.class
(namespace_definition body: (_)) @definition.namespace

(assignment_expression left: (_) @name) @binding
[
  (function_call_expression) (member_call_expression) (nullsafe_member_call_expression) (scoped_call_expression)
] @wrapper.call
[(argument) (arguments) (parenthesized_expression) (cast_expression)] @wrapper
(expression_statement) @declaration
