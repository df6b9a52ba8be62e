; inherits: ecmascript
(public_field_definition) @attribute
(abstract_class_declaration) @scope.class
(internal_module) @scope.module
