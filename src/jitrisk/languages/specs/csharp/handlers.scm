((catch_clause body: (_) @body) @handler (#match? @handler "^catch\\s*(\\((System\\.)?Exception\\b[^)]*\\)\\s*)?(\\{|//)"))
