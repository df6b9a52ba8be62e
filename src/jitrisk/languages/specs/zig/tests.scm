; std.testing
(test_declaration . [(string) (identifier)] @name) @test
((return_expression) @skip.statement (#eq? @skip.statement "return error.SkipZigTest"))
((call_expression function: (_) @_callee) @assertion (#match? @_callee "^(try )?((std\\.)?testing\\.)?expect\\w*$"))
