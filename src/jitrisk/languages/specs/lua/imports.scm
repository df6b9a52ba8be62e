((function_call name: (identifier) @_function arguments: (arguments . (string content: (_) @module))) @import
  (#eq? @_function "require"))
((assignment_statement
  (variable_list . (identifier) @alias .)
  (expression_list
    . (function_call name: (identifier) @_function arguments: (arguments . (string content: (_) @module))) @import))
  (#eq? @_function "require"))
