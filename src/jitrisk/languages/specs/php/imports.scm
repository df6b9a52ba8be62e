(namespace_use_declaration) @import @path
(require_expression [(string) (encapsed_string)] @module) @import
(require_once_expression [(string) (encapsed_string)] @module) @import
(include_expression [(string) (encapsed_string)] @module) @import
(include_once_expression [(string) (encapsed_string)] @module) @import
((_ (binary_expression left: (name) @_directory right: [(string) (encapsed_string)] @module)) @import
  (#eq? @_directory "__DIR__") (#match? @import "^(require|include)(_once)?\\b"))
