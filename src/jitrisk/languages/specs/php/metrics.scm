[(function_definition) (method_declaration)] @function
[
  (expression_statement) (return_statement) (break_statement) (continue_statement) (if_statement)
  (for_statement) (while_statement) (do_statement) (try_statement) (foreach_statement) (switch_statement)
  (echo_statement) (unset_statement)
] @statement
[
  (if_statement) (for_statement) (while_statement) (do_statement) (foreach_statement) (else_if_clause)
  (case_statement) (catch_clause) (conditional_expression) (match_conditional_expression)
] @branch
(comment) @comment

(binary_expression operator: ["&&" "||" "and" "or"] @branch)
(property_element) @attribute
(function_call_expression function: (name) @call)
(member_call_expression name: (_) @call)
(scoped_call_expression name: (_) @call)

[(class_declaration) (interface_declaration) (enum_declaration) (trait_declaration)] @scope.class
