; JUnit, kotlin.test and Kotest
((function_declaration (modifiers) @_modifiers name: (_) @name) @test
  (#match? @_modifiers "@([\\w.]+\\.)?((Parameterized|Repeated)?Test|TestFactory)\\b"))
((call_expression . (call_expression (value_arguments . (_) @name)) @_callee (annotated_lambda)) @test
  (#match? @_callee "^[xf]?(test|it|should|[tT]hen|scenario|expect)\\(\"(?!.*\\)\\.config)"))
((call_expression
  . (call_expression . (navigation_expression . [(string_literal) @name (call_expression (value_arguments . (_) @name))]))
  @_callee (annotated_lambda)) @test
  (#match? @_callee "^(x?(test|it|should)\\(\".*\"\\)|\".*\")\\.config\\("))
(call_expression . (string_literal) @name (annotated_lambda)) @test
((call_expression . (call_expression (value_arguments . (_) @name)) @_callee (annotated_lambda)) @group
  (#match? @_callee "^[xf]?(describe|context|[gG]iven|When|feature)\\("))
(function_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @group

((annotation) @skip (#match? @skip "^@([\\w.]+\\.)?(Disabled|Ignored?)\\b"))
((annotation) @skip.conditional (#match? @skip.conditional "^@(Dis|En)abled(If|On|For|In)"))
((call_expression . (_) @skip (annotated_lambda))
  (#match? @skip "^(x(test|it|should|[tT]hen|scenario|describe|context|[gG]iven|When|feature)\\(|(\\w+\\()?\"!|.*\\.config\\(.*enabled *= *false)"))
((call_expression . (_) @focus (annotated_lambda)) (#match? @focus "^((\\w+\\()?\"f:|f(test|it|describe|context)\\()"))
((call_expression) @skip.statement (#match? @skip.statement "^(\\w+\\.)?assume(True\\(false|False\\(true)\\b"))

((call_expression . (_) @_callee) @assertion (#match? @_callee "^([\\w.]+\\.)?(assert\\w*|(co)?[vV]erify|fail|should[A-Z]\\w*)$"))
; The grammar reads `assertFailsWith<E> { ... }` as two comparisons.
((binary_expression (binary_expression . (identifier) @_callee) (lambda_literal)) @assertion
  (#match? @_callee "^(assert|should)[A-Z]"))
((infix_expression (_) . (identifier) @_operator . (_)) @assertion (#match? @_operator "^should"))
