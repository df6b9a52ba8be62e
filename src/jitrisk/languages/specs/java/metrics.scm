[(method_declaration) (constructor_declaration) (compact_constructor_declaration)] @function
[
  (expression_statement) (return_statement) (break_statement) (continue_statement) (if_statement)
  (for_statement) (while_statement) (do_statement) (try_statement) (throw_statement) (enhanced_for_statement)
  (try_with_resources_statement) (switch_expression) (local_variable_declaration)
  (explicit_constructor_invocation) (assert_statement) (synchronized_statement) (yield_statement)
] @statement
[
  (if_statement) (for_statement) (while_statement) (do_statement) (enhanced_for_statement) (catch_clause)
  (ternary_expression)
] @branch
[(line_comment) (block_comment)] @comment

(binary_expression operator: ["&&" "||"] @branch)
(switch_label "case" @branch)
(for_statement update: (_) @statement)
(enum_constant) @attribute
(field_declaration (variable_declarator) @attribute)
(constant_declaration (variable_declarator) @attribute)
(record_declaration (formal_parameters (formal_parameter) @attribute))
(package_declaration) @package
(import_declaration) @import
[(class_declaration) (interface_declaration) (enum_declaration) (record_declaration)
  (annotation_type_declaration)] @class
(type_identifier) @type
(marker_annotation name: (_) @type)
(annotation name: (_) @type)
(field_access object: (identifier) @type)
(method_reference) @reference
[(formal_parameter) (resource) (enhanced_for_statement) (local_variable_declaration) (field_declaration)
  (constant_declaration)] @variable
[(method_invocation) (object_creation_expression)] @invocation

[(class_declaration) (interface_declaration) (enum_declaration) (record_declaration)] @scope.class
