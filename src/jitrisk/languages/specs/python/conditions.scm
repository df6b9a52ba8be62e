(if_statement condition: (_) @condition) @check
(elif_clause condition: (_) @condition) @check
(assert_statement . (_) @condition) @assertion
[(list) (tuple) (set) (dictionary)] @collection
