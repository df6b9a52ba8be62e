; inherits: c
(call_expression
  function: [
    (template_function name: (_) @name)
    (qualified_identifier scope: (_) @receiver name: (identifier) @name)
    (qualified_identifier name: (qualified_identifier scope: (_) @receiver name: (identifier) @name))
  ]
  arguments: (_) @arguments) @call
(new_expression type: (type_identifier) @name arguments: (_)? @arguments) @call
