(call_expression function: [(identifier) @name (field_expression object: (_) @receiver member: (_) @name)]) @call
