((catch_clause (compound_statement) @body) @handler (#match? @handler "^@catch\\s*\\(\\s*(NSException\\b|id\\b|\\.\\.\\.)"))
