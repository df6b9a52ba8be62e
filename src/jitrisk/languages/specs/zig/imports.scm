((builtin_function (builtin_identifier) @_function (arguments . (string) @module)) @import
  (#eq? @_function "@import"))
((variable_declaration
  . (identifier) @alias
  (builtin_function (builtin_identifier) @_function (arguments . (string) @module)) @import)
  (#eq? @_function "@import"))
