; inherits: c
(using_declaration (qualified_identifier) @path) @import
(using_declaration (identifier) @module) @import
