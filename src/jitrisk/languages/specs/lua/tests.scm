; Busted and LuaUnit
((function_call name: (identifier) @_callee arguments: (arguments . (_) @name (function_definition))) @test
  (#any-of? @_callee "it" "test" "pending"))
((function_declaration name: (_) @name) @test (#match? @name "(^|[.:])[tT]est\\w*$"))
((function_call name: (identifier) @_callee arguments: (arguments . (_) @name)) @group (#any-of? @_callee "describe" "context"))

((function_call name: (identifier) @skip arguments: (arguments (function_definition))) (#eq? @skip "pending"))
((function_call name: (identifier) @_callee) @skip.statement (#eq? @_callee "pending"))

((function_call name: (_) @_callee) @assertion (#match? @_callee "^(\\w+\\.)?assert[\\w.]*$"))
