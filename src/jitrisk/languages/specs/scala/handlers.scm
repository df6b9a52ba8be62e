((catch_clause (case_block (case_clause body: (_)? @body) @handler))
  (#match? @handler "^case (\\w+( *: *(Throwable|Exception))?|NonFatal\\(\\w+\\)) *=>"))
