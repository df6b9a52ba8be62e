(if condition: (_) @condition) @check
(elsif condition: (_) @condition) @check
(unless condition: (_) @condition) @check
(if_modifier condition: (_) @condition) @check
(unless_modifier condition: (_) @condition) @check
[(array) (hash) (string_array) (symbol_array)] @collection
