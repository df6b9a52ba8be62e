[
  (function_declaration) (secondary_constructor) (anonymous_initializer)
  (property_declaration (getter)) (property_declaration (setter)) (property_declaration (property_delegate))
] @definition.function
[(lambda_literal) (anonymous_function)] @definition.lambda
[(class_declaration) (object_declaration) (object_literal)] @definition.class
(type_alias) @definition.type

(property_declaration (variable_declaration) @name) @binding
(call_expression) @wrapper.call
[(annotated_lambda) (value_argument) (value_arguments) (parenthesized_expression)] @wrapper
