; PHPUnit and Pest
((method_declaration name: (_) @name) @test (#match? @name "^test"))
((method_declaration attributes: (_) @_attributes name: (_) @name) @test (#match? @_attributes "[\\[\\\\, ]Test[\\],]"))
((comment) @test (#match? @test "(?s)^/\\*\\*.*@test\\b") (#set! target "next"))
((function_call_expression function: (name) @_callee arguments: (arguments . (_) @name)) @test (#any-of? @_callee "it" "test"))
(method_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @group
([(member_call_expression name: (_) @_callee) (scoped_call_expression name: (_) @_callee)
  (function_call_expression function: (name) @_callee)] @assertion
  (#match? @_callee "^(assert\\w*|expect(Exception\\w*)?)$"))
(compound_statement (return_statement) @exit)

; requires: markTest|->(skip|todo|only)\(
((member_call_expression) @skip (#match? @skip "(?s)^(it|test|describe)\\(.*->(skip|todo)\\((['\"][^()]*)?\\)$"))
((member_call_expression) @focus (#match? @focus "(?s)^(it|test|describe)\\(.*->only\\(\\)$"))
([(member_call_expression name: (_) @_callee) (scoped_call_expression name: (_) @_callee)] @skip.statement
  (#match? @_callee "^markTest(Skipped|Incomplete)$"))
