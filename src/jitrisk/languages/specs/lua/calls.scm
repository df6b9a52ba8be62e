(function_call
  name: [
    (identifier) @name
    (dot_index_expression table: (_) @receiver field: (_) @name)
    (method_index_expression table: (_) @receiver method: (_) @name)
  ]
  arguments: (_) @arguments) @call
