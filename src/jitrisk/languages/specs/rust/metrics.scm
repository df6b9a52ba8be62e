(function_item) @function
(macro_rule) @statement
[(if_expression) (while_expression) (for_expression) (match_arm)] @branch
[(line_comment) (block_comment)] @comment

(binary_expression operator: ["&&" "||"] @branch)
(block (_) @statement)
(block [(line_comment) (block_comment)] @not_statement)
(field_declaration) @attribute
(macro_invocation macro: (_) @call)
(call_expression function: [(identifier) @call (field_expression field: (_) @call) (scoped_identifier name:
  (_) @call)])

[(impl_item) (trait_item) (struct_item) (enum_item)] @scope.class
(mod_item) @scope.module
