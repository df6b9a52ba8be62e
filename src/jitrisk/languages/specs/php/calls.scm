(function_call_expression
  function: [(name) @name (qualified_name (name) @name)] arguments: (_) @arguments) @call
(member_call_expression object: (_) @receiver name: (name) @name arguments: (_) @arguments) @call
(nullsafe_member_call_expression object: (_) @receiver name: (name) @name arguments: (_) @arguments) @call
(scoped_call_expression scope: (_) @receiver name: (name) @name arguments: (_) @arguments) @call
(object_creation_expression [(name) @name (qualified_name (name) @name)] (arguments)? @arguments) @call
