(function_definition) @definition.function
[(struct_specifier body: (_)) (union_specifier body: (_)) (enum_specifier body: (_))] @definition.type

(type_definition declarator: (_) @name) @binding
