(if_statement condition: (_) @condition) @check
(literal_value) @collection
