; pytest and unittest
((function_definition name: (_) @name) @test (#match? @name "^test"))
(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @group

((decorator) @skip (#match? @skip "^@(\\w+\\.)*skip\\b") (#set! target "next"))
((decorator) @skip.conditional (#match? @skip.conditional "^@(\\w+\\.)*skip(if|If|Unless)\\b") (#set! target "next"))
((assignment) @skip.statement (#match? @skip.statement "(?s)^(pytestmark\\b.*\\.skip\\b|__test__ *= *False)"))
((assignment) @condition.file (#match? @condition.file "(?s)^pytestmark\\b.*\\.skip"))
((call function: (_) @_callee) @skip.statement
  (#match? @_callee "^(pytest\\.skip|self\\.skipTest|(unittest\\.)?SkipTest)$"))

(assert_statement) @assertion
((call function: (_) @_callee) @assertion
  (#match? @_callee "^([\\w.]+\\.)?_?assert\\w*$|^(pytest\\.)?(raises|warns)$|^(self|pytest)\\.fail$|^expect$|\\.fnmatch_lines$")
  (#not-match? @assertion "^(pytest\\.)?warns\\(None\\)"))

(block (return_statement) @exit)
((if_statement condition: (_) @_condition consequence: (_) @disabled) (#any-of? @_condition "False" "0"))
((try_statement body: (_) @disabled (except_clause) @_handler)
  (#match? @_handler "^except( (AssertionError|Exception|BaseException)( as \\w+)?)?:\\s*pass$"))
