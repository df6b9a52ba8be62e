(function_definition) @definition.function
(lambda_expression) @definition.lambda
[(class_specifier body: (_)) (struct_specifier body: (_))] @definition.class
[(union_specifier body: (_)) (enum_specifier body: (_))] @definition.type
(namespace_definition) @definition.namespace

(init_declarator declarator: (_) @name) @binding
(assignment_expression left: (_) @name) @binding
[(call_expression) (new_expression)] @wrapper.call
[(argument_list) (parenthesized_expression) (cast_expression)] @wrapper
[(template_declaration) (declaration) (expression_statement)] @declaration
