; xUnit, NUnit, MSTest, FluentAssertions and Shouldly
((method_declaration (attribute_list (attribute name: (_) @_attribute)) name: (_) @name) @test
  (#match? @_attribute "(Fact|Theory)$|^(\\w+\\.)*(Test|TestCase|TestCaseSource|(Data)?TestMethod)$"))
(method_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @group

((attribute) @skip (#match? @skip "(?s)^((Ignore|Explicit)\\b|\\w*(Fact|Theory)\\(.*\\bSkip *=|TestCase\\(.*\\bIgnore *=)"))
((invocation_expression function: (_) @_callee) @skip.statement (#match? @_callee "^Assert\\.(Ignore|Skip|Inconclusive)$"))

((invocation_expression function: (_) @_callee) @assertion
  (#match? @_callee "^\\w*Assert\\w*(\\.(?!Ignore|Skip|Inconclusive|Pass)\\w+)?(<.*>)?$|\\.(Should\\w*|Verify)$"))

(block (return_statement) @exit)
((if_statement condition: (_) @_condition consequence: (_) @disabled) (#eq? @_condition "false"))
