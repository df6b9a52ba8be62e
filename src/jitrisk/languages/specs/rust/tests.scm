; The built-in harness, tokio, rstest and snapbox
((attribute_item) @test (#match? @test "^#\\[(\\w+::)*(rs|wasm_bindgen_)?test\\b") (#set! target "next"))
(function_item name: (_) @name) @function
(mod_item name: (_) @name) @group

((attribute_item) @skip (#match? @skip "^#\\[ignore\\b") (#set! target "next"))
((attribute_item) @skip.conditional
  (#match? @skip.conditional "(?s)^#\\[cfg_attr\\(.*,\\s*ignore\\b") (#set! target "next"))
((inner_attribute_item) @condition.file (#match? @condition.file "^#!\\[cfg\\("))

((macro_invocation macro: (_) @_macro) @assertion (#match? @_macro "(^|::)assert\\w*$"))
((call_expression function: (_) @_callee) @assertion (#match? @_callee "(^|::|\\.)assert\\w*$"))

(block (expression_statement (return_expression)) @exit)
((if_expression condition: (_) @_condition consequence: (_) @disabled) (#eq? @_condition "false"))
