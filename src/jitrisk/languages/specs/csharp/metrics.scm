[
  (method_declaration) (constructor_declaration) (destructor_declaration) (operator_declaration)
  (local_function_statement) (property_declaration)
] @function
[
  (expression_statement) (return_statement) (break_statement) (continue_statement) (if_statement)
  (for_statement) (while_statement) (do_statement) (try_statement) (throw_statement) (foreach_statement)
  (switch_statement) (local_declaration_statement) (using_statement) (lock_statement) (yield_statement)
  (goto_statement) (arrow_expression_clause)
] @statement
[
  (if_statement) (for_statement) (while_statement) (do_statement) (foreach_statement) (catch_clause)
  (conditional_expression) (switch_expression_arm)
] @branch
(comment) @comment

(binary_expression operator: ["&&" "||"] @branch)
(switch_section "case" @branch)
(field_declaration (variable_declaration (variable_declarator) @attribute))
(invocation_expression function: [(identifier) @call (member_access_expression name: (_) @call)])

[
  (class_declaration) (interface_declaration) (enum_declaration) (record_declaration) (struct_declaration)
] @scope.class
