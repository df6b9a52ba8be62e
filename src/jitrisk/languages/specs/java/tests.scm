; JUnit, TestNG, AssertJ and Mockito
((method_declaration (modifiers) @_modifiers name: (_) @name) @test
  (#match? @_modifiers "@([\\w.]+\\.)?((Parameterized|Repeated)?Test|TestFactory|TestTemplate)\\b"))
((method_declaration (modifiers) @_modifiers name: (_) @name) @test (#eq? @_modifiers "public") (#match? @name "^test"))
(method_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @group

([(marker_annotation) (annotation)] @skip (#match? @skip "(?s)^@([\\w.]+\\.)?((Disabled|Ignore)\\b|Test\\(.*enabled *= *false)"))
([(marker_annotation) (annotation)] @skip.conditional (#match? @skip.conditional "^@(Dis|En)abled(If|On|For|In)"))
((method_invocation) @skip.statement
  (#match? @skip.statement "^((\\w+\\.)?assume(True\\(false|False\\(true)\\b|Assumptions\\.abort\\()"))
((throw_statement) @skip.statement (#match? @skip.statement "^throw new SkipException\\("))

(assert_statement) @assertion
((method_invocation name: (_) @_callee) @assertion (#match? @_callee "^(assert\\w*|verify(No\\w+)?|fail)$"))

(block (return_statement) @exit)
((if_statement condition: (_) @_condition consequence: (_) @disabled) (#eq? @_condition "(false)"))
