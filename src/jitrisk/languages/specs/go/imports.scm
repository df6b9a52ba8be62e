((import_declaration (import_spec name: (_)? @alias path: (_) @module)) @import (#set! alias "basename"))
((import_declaration (import_spec_list (import_spec name: (_)? @alias path: (_) @module))) @import
  (#set! alias "basename"))
