(call_expression
  . [
    (simple_identifier) @name
    (navigation_expression target: (_) @receiver suffix: (navigation_suffix suffix: (simple_identifier) @name))
  ]
  (call_suffix (value_arguments)? @arguments)) @call
