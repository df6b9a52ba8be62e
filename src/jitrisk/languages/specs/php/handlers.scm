((catch_clause type: (_) @_types body: (_) @body) @handler (#match? @_types "(^|[| ])\\\\?(Exception|Throwable)\\b"))
