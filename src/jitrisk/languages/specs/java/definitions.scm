[(method_declaration) (constructor_declaration) (compact_constructor_declaration)] @definition.function
(lambda_expression) @definition.lambda
[(class_declaration) (interface_declaration) (enum_declaration) (record_declaration)] @definition.class
(annotation_type_declaration) @definition.type

(variable_declarator name: (_) @name) @binding
(assignment_expression left: (_) @name) @binding
(method_invocation) @wrapper.call
[(argument_list) (parenthesized_expression) (cast_expression)] @wrapper
[(field_declaration) (local_variable_declaration) (expression_statement)] @declaration
