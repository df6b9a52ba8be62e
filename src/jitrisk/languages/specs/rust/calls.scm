(call_expression
  function: [
    (identifier) @name
    (field_expression value: (_) @receiver field: (_) @name)
    (scoped_identifier path: (_) @receiver name: (_) @name)
    (generic_function function: [
      (identifier) @name
      (field_expression value: (_) @receiver field: (_) @name)
      (scoped_identifier path: (_) @receiver name: (_) @name)
    ])
  ]
  arguments: (_) @arguments) @call
(macro_invocation
  macro: [(identifier) @name (scoped_identifier path: (_) @receiver name: (_) @name)]
  (token_tree) @arguments) @call
