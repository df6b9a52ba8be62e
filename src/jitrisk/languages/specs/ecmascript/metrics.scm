[
  (function_declaration) (generator_function_declaration) (method_definition) (function_expression)
  (generator_function) (arrow_function)
] @function
[
  (expression_statement) (return_statement) (break_statement) (continue_statement) (if_statement)
  (for_statement) (while_statement) (do_statement) (try_statement) (throw_statement) (for_in_statement)
  (switch_statement) (lexical_declaration) (variable_declaration)
] @statement
[
  (if_statement) (for_statement) (while_statement) (do_statement) (for_in_statement) (switch_case)
  (catch_clause) (ternary_expression)
] @branch
(comment) @comment

(binary_expression operator: ["&&" "||"] @branch)
(export_statement value: (_)) @statement
(call_expression function: [(identifier) @call (member_expression property: (_) @call)])
(new_expression constructor: (identifier) @call)

[(class_declaration) (class)] @scope.class
