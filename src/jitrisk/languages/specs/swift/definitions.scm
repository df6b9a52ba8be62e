[
  (function_declaration) (init_declaration) (deinit_declaration) (subscript_declaration)
  (property_declaration (computed_property)) (property_declaration (willset_didset_block))
] @definition.function
(lambda_literal) @definition.lambda
[(class_declaration) (protocol_declaration)] @definition.class
(typealias_declaration) @definition.type

(property_declaration name: (_) @name) @binding
(call_expression) @wrapper.call
[(call_suffix) (value_argument) (value_arguments)] @wrapper
