; inherits: ecmascript
(abstract_class_declaration) @definition.class
[(interface_declaration) (type_alias_declaration) (enum_declaration)] @definition.type
(internal_module) @definition.module

(public_field_definition name: (_) @name) @binding
[(as_expression) (satisfies_expression) (non_null_expression)] @wrapper
(ambient_declaration) @declaration
(decorator) @attribute
