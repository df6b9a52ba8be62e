(call_expression
  . [(identifier) @name (navigation_expression . (_) @receiver (identifier) @name .)]
  (value_arguments)? @arguments) @call
