; GoogleTest, Catch2, doctest, Boost.Test, Check, Criterion, Unity and cmocka
((function_definition declarator: (function_declarator declarator: (_) @_macro parameters: (_) @name)) @test
  (#match? @_macro "^((TYPED_)?TEST(_F|_P)?|Test|BOOST_(AUTO|FIXTURE)_TEST_CASE|START_TEST)$"))
((function_definition type: (_) @_macro declarator: (parenthesized_declarator) @name) @test
  (#any-of? @_macro "START_TEST" "TEST"))
; A macro with a string argument parses as a call, and its body as the next statement.
((expression_statement (call_expression function: (_) @_macro arguments: (argument_list . (_) @name))) @test
  (#match? @_macro "^(TEST_CASE(_METHOD)?|SCENARIO)$") (#set! body "next"))
(function_definition declarator: (function_declarator declarator: (_) @name)) @function

((function_declarator) @skip (#match? @skip "(?s)^\\w*TEST\\w*\\(.*\\bDISABLED_"))
((call_expression) @skip (#match? @skip "(?s)^(TEST_CASE|SCENARIO)\\(.*(\"\\[(\\.|!hide)|doctest::skip\\((true)?\\))"))
((call_expression function: (_) @_macro) @skip.statement (#match? @_macro "^(GTEST_SKIP|SKIP|TEST_IGNORE(_MESSAGE)?)$"))

((call_expression function: (identifier) @_macro) @assertion
  (#match? @_macro "^((\\w+_)?(ASSERT|assert)\\w*|EXPECT_\\w+|(BOOST_)?(REQUIRE|CHECK)(_\\w+)?|BOOST_TEST|XCTAssert\\w*|fail_(unless|if))$"))

(compound_statement (return_statement) @exit)
((preproc_if condition: (_) @_condition !alternative) @disabled (#eq? @_condition "0"))
