(import_statement source: (_) @module) @import
((import_statement (import_clause (identifier) @alias) source: (_) @module) @import (#set! name "default"))
(import_statement (import_clause (namespace_import (identifier) @alias)) source: (_) @module) @import
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @name alias: (_)? @alias)))
  source: (_) @module) @import

(export_statement source: (_) @module) @import
(export_statement "*" @name source: (_) @module) @import
(export_statement
  (export_clause (export_specifier name: (_) @name alias: (_)? @alias)) source: (_) @module) @import

(call_expression function: (import) arguments: (arguments . (string) @module)) @import
((call_expression function: (identifier) @_function arguments: (arguments . (string) @module)) @import
  (#eq? @_function "require"))
((variable_declarator
  name: [
    (identifier) @alias
    (object_pattern (shorthand_property_identifier_pattern) @name)
    (object_pattern (pair_pattern key: (_) @name value: (identifier) @alias))
  ]
  value: (call_expression function: (identifier) @_function arguments: (arguments . (string) @module)) @import)
  (#eq? @_function "require"))
