(if_statement . (_) @condition) @check
(list (_) @condition "||" (_) @body) @check
(array) @collection
