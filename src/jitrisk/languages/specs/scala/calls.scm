(call_expression
  function: [
    (identifier) @name
    (field_expression value: (_) @receiver field: (_) @name)
    (generic_function function: [(identifier) @name (field_expression value: (_) @receiver field: (_) @name)])
  ]
  arguments: (_) @arguments) @call
(instance_expression (type_identifier) @name (arguments) @arguments) @call
