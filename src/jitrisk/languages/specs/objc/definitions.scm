; inherits: c
(method_definition) @definition.method
[(class_implementation) (class_interface) (protocol_declaration)] @definition.class
