(catch_clause body: (_) @body) @handler
((call_expression
  function: (member_expression property: (_) @handler)
  arguments: (arguments . [(arrow_function body: (_) @body) (function_expression body: (_) @body)]))
  (#eq? @handler "catch"))
