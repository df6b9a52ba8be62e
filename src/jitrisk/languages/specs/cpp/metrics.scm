; inherits: c
[(try_statement) (throw_statement) (for_range_loop)] @statement
[(for_range_loop) (catch_clause)] @branch
(call_expression function: (qualified_identifier name: (_) @call))

[(class_specifier) (struct_specifier)] @scope.class
(function_definition) @scope.method
