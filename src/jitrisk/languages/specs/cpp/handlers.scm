((catch_clause parameters: (_) @_parameters body: (_) @body) @handler (#match? @_parameters "\\.\\.\\.|\\bexception\\b"))
