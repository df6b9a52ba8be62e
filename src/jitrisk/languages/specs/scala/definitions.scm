(function_definition) @definition.function
[(lambda_expression) (case_block)] @definition.lambda
[
  (class_definition) (object_definition) (trait_definition) (enum_definition) (given_definition)
  (instance_expression (template_body))
] @definition.class
(type_definition) @definition.type
(package_object) @definition.module

(val_definition pattern: (_) @name) @binding
(var_definition pattern: (_) @name) @binding
(call_expression) @wrapper.call
[(arguments) (parenthesized_expression)] @wrapper
