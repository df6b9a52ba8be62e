[(function_declaration) (method_declaration)] @function
[
  (expression_statement) (return_statement) (break_statement) (continue_statement) (if_statement)
  (for_statement) (expression_switch_statement) (type_switch_statement) (select_statement) (go_statement)
  (defer_statement) (send_statement) (inc_statement) (dec_statement) (assignment_statement)
  (short_var_declaration) (var_declaration) (goto_statement)
] @statement
[(if_statement) (for_statement) (expression_case) (type_case) (communication_case)] @branch
(comment) @comment

(binary_expression operator: ["&&" "||"] @branch)
(field_declaration (field_identifier) @attribute)
(call_expression function: [(identifier) @call (selector_expression field: (_) @call)])

(type_spec) @scope.class
[(function_declaration) (method_declaration)] @scope.method
