; ExUnit
((call target: (identifier) @_macro (arguments . (_) @name) (do_block)) @test (#any-of? @_macro "test" "property"))
((call target: (identifier) @_macro (arguments . (_) @name) (do_block)) @group (#any-of? @_macro "describe" "defmodule"))

((unary_operator) @skip (#match? @skip "^@tag (:skip$|skip: (true|\"))") (#set! target "next"))
((unary_operator) @skip (#match? @skip "^@(module|describe)tag (:skip$|skip: (true|\"))"))

((call target: (identifier) @_macro) @assertion (#match? @_macro "^(assert|refute)"))
