; ScalaTest, MUnit and JUnit
((function_definition (annotation) @_annotation name: (_) @name) @test (#match? @_annotation "^@(Parameterized)?Test\\b"))
((call_expression function: (call_expression function: (identifier) @_callee arguments: (arguments . (_) @name))) @test
  (#any-of? @_callee "test" "it" "ignore" "scenario" "Scenario" "property"))
((infix_expression left: (_) @name operator: (_) @_operator right: (block)) @test (#any-of? @_operator "in" "ignore"))
(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @group
((call_expression function: (_) @_callee) @assertion (#match? @_callee "^(assert\\w*|intercept)(\\[.*\\])?$"))
((infix_expression left: (_) @_subject operator: (_) @_operator) @assertion
  (#match? @_operator "^(should|must)") (#not-match? @_subject "^(\"|it$)"))

; requires: [iI]gnore|Disabled|\.only
((annotation) @skip (#match? @skip "^@([\\w.]+\\.)?(Disabled|Ignore)\\b"))
((call_expression function: (call_expression) @skip) (#match? @skip "^(ignore\\(|test\\(\".*\"\\.ignore\\))"))
((call_expression function: (call_expression) @focus) (#match? @focus "^test\\(\".*\"\\.only\\)"))
((infix_expression operator: (_) @skip right: (block)) (#eq? @skip "ignore"))
