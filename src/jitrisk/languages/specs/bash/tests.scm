; Sharness, which git's own tests use, and shUnit2
((command name: (_) @_command argument: [(raw_string) (string)] @name) @test
  (#match? @_command "^test_expect_(success|failure)$"))
((function_definition name: (_) @name) @test (#match? @name "^test[A-Z]"))
((command name: (_) @_command) @assertion (#match? @_command "^assert"))
