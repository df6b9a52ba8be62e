((call !receiver method: (identifier) @_method arguments: (argument_list . (string) @module)) @import
  (#any-of? @_method "require" "require_relative" "require_dependency" "load"))
