((except_clause (block) @body) @handler
  (#match? @handler "^except\\*?\\s*(:|[^:]*\\b(Base)?Exception\\b[^:]*:)"))
((with_item value: (call) @handler) (#match? @handler "^(contextlib\\.)?suppress\\([^)]*\\b(Base)?Exception\\b"))
