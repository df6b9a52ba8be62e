; inherits: c
(message_expression receiver: (_) @receiver . method: (identifier) @name) @call
