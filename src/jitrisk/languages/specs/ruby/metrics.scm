[(method) (singleton_method)] @function
(rescue) @statement
[
  (if) (elsif) (unless) (while) (until) (for) (when) (in_clause) (rescue) (conditional) (if_modifier)
  (unless_modifier) (while_modifier) (until_modifier) (rescue_modifier)
] @branch
(comment) @comment

(binary operator: ["&&" "||" "and" "or"] @branch)
(instance_variable) @field
(program (_) @statement)
(body_statement (_) @statement)
(block_body (_) @statement)
(then (_) @statement)
(else (_) @statement)
(do (_) @statement)
[(comment) (class) (module) (method) (singleton_method) (rescue) (else) (ensure)] @not_statement
(call method: (_) @call)

[(class) (module)] @scope.class
