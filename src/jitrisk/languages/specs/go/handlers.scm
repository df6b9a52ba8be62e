((expression_statement (call_expression) @handler) (#eq? @handler "recover()"))
((assignment_statement) @handler (#eq? @handler "_ = recover()"))
