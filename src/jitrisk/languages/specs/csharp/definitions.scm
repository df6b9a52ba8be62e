[
  (method_declaration) (constructor_declaration) (destructor_declaration) (operator_declaration)
  (local_function_statement) (property_declaration)
] @definition.function
[(lambda_expression) (anonymous_method_expression)] @definition.lambda
[
  (class_declaration) (interface_declaration) (enum_declaration) (record_declaration) (struct_declaration)
] @definition.class
(delegate_declaration) @definition.type
(namespace_declaration) @definition.namespace

(variable_declarator name: (_) @name) @binding
(assignment_expression left: (_) @name) @binding
(invocation_expression) @wrapper.call
[(argument) (argument_list) (parenthesized_expression) (cast_expression) (await_expression)] @wrapper
[(variable_declaration) (field_declaration) (local_declaration_statement) (expression_statement)] @declaration
