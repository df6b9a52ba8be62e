(call receiver: (_)? @receiver method: (_) @name arguments: (_)? @arguments) @call
