; inherits: c

; requires: XCT
((method_definition (method_type) . (identifier) @name) @test (#match? @name "^test"))
((call_expression function: (_) @_macro) @skip.statement (#eq? @_macro "XCTSkip"))
