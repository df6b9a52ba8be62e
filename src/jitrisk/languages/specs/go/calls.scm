(call_expression function: (identifier) @name arguments: (_) @arguments) @call
(call_expression
  function: (selector_expression operand: (_) @receiver field: (_) @name) arguments: (_) @arguments) @call
