((catch_clause (catch_formal_parameter) @_parameter body: (_) @body) @handler
  (#match? @_parameter "\\b(Exception|RuntimeException|Throwable|Error)\\b"))
