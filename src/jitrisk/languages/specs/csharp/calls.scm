(invocation_expression
  function: [
    (identifier) @name
    (generic_name (identifier) @name)
    (member_access_expression
      expression: _ @receiver name: [(identifier) @name (generic_name (identifier) @name)])
  ]
  arguments: (_) @arguments) @call
(conditional_access_expression
  condition: (_) @receiver
  (invocation_expression function: (member_binding_expression name: (_) @name) arguments: (_) @arguments)) @call
(object_creation_expression
  type: [(identifier) @name (generic_name (identifier) @name)] arguments: (_)? @arguments) @call
