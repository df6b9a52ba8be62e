(function_declaration) @definition.function
[(struct_declaration) (enum_declaration) (union_declaration) (opaque_declaration)] @definition.class

(variable_declaration (identifier) @name) @binding
