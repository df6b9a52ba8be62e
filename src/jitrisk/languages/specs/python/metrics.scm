(function_definition) @function
[
  (expression_statement) (return_statement) (break_statement) (continue_statement) (if_statement)
  (for_statement) (while_statement) (try_statement) (with_statement) (match_statement) (raise_statement)
  (assert_statement) (delete_statement)
] @statement
[
  (if_statement) (elif_clause) (for_statement) (while_statement) (except_clause) (case_clause)
  (conditional_expression) (boolean_operator) (for_in_clause) (if_clause)
] @branch
(comment) @comment

(expression_statement . (string) .) @comment @not_statement
(class_definition (block (expression_statement (assignment left: (identifier) @field))))
(assignment left: (attribute object: (identifier) @_owner attribute: (_) @field) (#eq? @_owner "self"))
(call function: [(identifier) @call (attribute attribute: (_) @call)])

(class_definition) @scope.class
