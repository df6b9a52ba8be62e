(function_definition) @function
[
  (expression_statement) (return_statement) (break_statement) (continue_statement) (if_statement)
  (for_statement) (while_statement) (do_statement) (switch_statement) (goto_statement)
] @statement
[(if_statement) (for_statement) (while_statement) (do_statement) (conditional_expression)] @branch
(comment) @comment

(binary_expression operator: ["&&" "||"] @branch)
(case_statement "case" @branch)
(compound_statement (declaration) @statement)
(field_declaration declarator: [(field_identifier) (pointer_declarator) (array_declarator)] @attribute)
(call_expression function: [(identifier) @call (field_expression field: (_) @call)])
