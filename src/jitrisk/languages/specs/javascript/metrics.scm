; inherits: ecmascript
(field_definition) @attribute
