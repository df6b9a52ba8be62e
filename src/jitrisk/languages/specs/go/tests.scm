; testing, testify, quicktest, Ginkgo and Gomega
([(function_declaration name: (_) @name) (method_declaration name: (_) @name)] @test
  (#match? @name "^(Test|Fuzz)(?!Main$)"))
[(function_declaration name: (_) @name) (method_declaration name: (_) @name)] @function
((call_expression function: (identifier) @_callee arguments: (argument_list . (_) @name)) @test
  (#match? @_callee "^[FPX]?(It|Specify)$"))
((call_expression function: (identifier) @_callee arguments: (argument_list . (_) @name)) @group
  (#match? @_callee "^[FPX]?(Describe|Context|When|DescribeTable)$"))

((call_expression function: (identifier) @skip) (#match? @skip "^[PX](It|Specify|Describe|Context|When|DescribeTable)$"))
((call_expression function: (identifier) @focus) (#match? @focus "^F(It|Specify|Describe|Context|When|DescribeTable)$"))
((call_expression function: (_) @_callee) @skip.statement (#match? @_callee "^(\\w+(\\.T\\(\\))?\\.)?Skip(f|Now)?$"))
((comment) @skip (#match? @skip "^//go:build ignore$"))

((call_expression function: (_) @_callee) @assertion
  (#match? @_callee "^((assert|require|is)\\.(?!New$)\\w+|(\\w+\\.)?([aA]ssert\\w*|Expect|Eventually)|(c|qt)\\.Check|(t|tb|tt)\\.(Error|Fatal)f?|(s|suite)\\.((Require|Assert)\\(\\)\\.\\w+|(Not|No)?(Equal|Error|Nil|True|False|Len|Contains|Empty)\\w*))$"))
((if_statement condition: (_) @condition
  consequence: (block (statement_list (expression_statement (call_expression function: (_) @_callee) @assertion))))
  (#match? @_callee "^(t|tb|tt)\\.(Error|Fatal)f?$"))

(statement_list (return_statement) @exit)
((if_statement condition: (_) @_condition consequence: (_) @disabled) (#match? @_condition "^false\\b(?! *\\|)|&& false$"))
