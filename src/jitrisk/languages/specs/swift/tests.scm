; XCTest, Swift Testing, Quick and Nimble
((function_declaration) @test (#match? @test "^[^{]*?(\\bfunc test|@Test\\b)"))
(function_declaration) @function
(class_declaration) @group
((call_expression) @assertion (#match? @assertion "^(XCTAssert\\w*|XCTFail|assert\\w*|expect) *[({]"))
((macro_invocation) @assertion (#match? @assertion "^#(expect|require)\\b"))

; requires: \.(dis|en)abled\(
((attribute) @skip (#match? @skip "(?s)^@(Test|Suite)\\(.*\\.disabled\\((?!\\s*if:)"))
((attribute) @skip.conditional (#match? @skip.conditional "(?s)^@(Test|Suite)\\(.*\\.(dis|en)abled\\(\\s*if:"))

; requires: XCTSkip
((call_expression) @skip.statement (#match? @skip.statement "^XCTSkip(\\(|If\\(true\\b|Unless\\(false\\b)"))
((call_expression) @skip.conditional (#match? @skip.conditional "^XCTSkip(If|Unless)\\((?!(true|false)\\b)"))

; requires: \b[xf]?(it|describe|context)\(
((call_expression . (simple_identifier) @_callee (call_suffix (value_arguments . (_) @name))) @test
  (#match? @_callee "^[xf]?it$"))
((call_expression . (simple_identifier) @_callee (call_suffix (value_arguments . (_) @name))) @group
  (#match? @_callee "^[xf]?(describe|context)$"))
((call_expression . (simple_identifier) @skip) (#match? @skip "^x(it|describe|context)$"))
((call_expression . (simple_identifier) @focus) (#match? @focus "^f(it|describe|context)$"))
