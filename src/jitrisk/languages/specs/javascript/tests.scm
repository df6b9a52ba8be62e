; Jest, Vitest, Mocha, Jasmine, node:test, Deno, Playwright, Cypress, AVA and QUnit
((call_expression function: (_) @_callee arguments: (arguments . (_) @name (_) @_body)) @test
  (#match? @_callee "^((t|Deno|QUnit)\\s*\\.)?[xf]?(it|test|specify)($|\\s*\\.(?!describe|step|use|todo|extend|before|after))")
  (#match? @_body "^(async\\b|function\\b|\\(|\\w+ *=>|[\\w.]+(\\(|$))")
  (#not-match? @name "^\\(|[=!]=|^!"))
((call_expression function: (_) @_callee arguments: (arguments . (_) @name)) @group
  (#match? @_callee "^(test\\s*\\.)?[xf]?(describe|context|suite)($|\\s*\\.(?!configure))"))
(function_declaration name: (_) @name) @function
((call_expression function: (_) @_callee) @assertion
  (#match? @_callee "^(expect(\\s*\\.(soft|poll|element))?|(expect|assert)[A-Z]\\w*|(\\w+\\s*\\.)?assert(\\s*\\.\\w+)*|t\\s*\\.(is|not|true|false|truthy|falsy|ok|equal|same|like|regex|deepEqual|throws\\w*)|(deepS|s)trictEqual)$"))
(statement_block (return_statement) @exit)
((if_statement condition: (_) @_condition consequence: (_) @disabled) (#any-of? @_condition "(false)" "(0)"))
((try_statement body: (_) @disabled handler: (_) @_handler) (#match? @_handler "^catch[^{]*\\{\\s*\\}$"))

; requires: skip|runIf|fixme|pending\(|\bignore\b|\bonly[\'"]?\s*[:(.`]|\b[xf](it|test|specify|describe|context)\b
((call_expression function: (_) @skip arguments: (arguments (_) @_body .))
  (#match? @skip "^((Deno\\s*\\.|QUnit\\s*\\.)?(it|test|specify|describe|context|suite)(\\s*\\.\\w+)*\\s*\\.(skip|fixme|ignore)\\b|x(it|test|specify|describe|context)\\b)")
  (#match? @_body "^(async\\b|function\\b|\\([^()]*\\) *=>|\\w+ *=>|\\d)"))
((call_expression function: (_) @skip arguments: (arguments . [(string) (template_string)]))
  (#match? @skip "^((it|test|specify|describe|context|suite)(\\s*\\.\\w+)*\\s*\\.(skip|fixme)\\b|x(it|test|specify|describe|context)\\b)"))
((call_expression function: (_) @focus arguments: (arguments . (_) . (_)))
  (#match? @focus "^((Deno\\s*\\.|QUnit\\s*\\.)?(it|test|specify|describe|context|suite)(\\s*\\.\\w+)*\\s*\\.only\\b|f(describe|context)\\b)"))
((call_expression function: (_) @focus arguments: (arguments . [(string) (template_string)])) (#match? @focus "^fit\\b"))
((call_expression function: (_) @skip.conditional)
  (#match? @skip.conditional "^(it|test|describe|suite)(\\s*\\.\\w+)*\\s*\\.(skipIf|runIf)$"))
((call_expression function: (_) @_callee arguments: (arguments (object (pair) @skip)))
  (#match? @_callee "^((t|Deno)\\s*\\.)?(it|test|describe|suite)(\\s*\\.(?!use|extend|each|for)\\w+(\\([^()]*\\))?)*$")
  (#match? @skip "^['\"]?(skip|ignore)['\"]?\\s*:\\s*(true$|['\"`])"))
((call_expression function: (_) @_callee arguments: (arguments (object (pair) @skip.conditional)))
  (#match? @_callee "^((t|Deno)\\s*\\.)?(it|test|describe|suite)(\\s*\\.(?!use|extend|each|for)\\w+)*$")
  (#match? @skip.conditional "^['\"]?(skip|ignore)['\"]?\\s*:\\s*+(?!(true|false)$|['\"`])"))
((call_expression function: (_) @_callee arguments: (arguments (object (pair) @focus)))
  (#match? @_callee "^((t|Deno)\\s*\\.)?(it|test|describe|suite)(\\s*\\.(?!use|extend|each|for)\\w+)*$")
  (#match? @focus "^['\"]?only['\"]?\\s*:\\s*true$"))
((call_expression function: (_) @_callee arguments: (_) @_arguments) @skip.statement
  (#match? @_callee "^((this|t|ctx|context|test|testInfo|info|test\\s*\\.info\\(\\))\\s*\\.(skip|fixme)|skip|pending)$")
  (#match? @_arguments "^\\(\\s*(\\)|true\\b|(['\"`])((?!\\2).)*\\2\\s*\\))"))
((call_expression function: (_) @_callee arguments: (_) @_arguments) @skip.conditional
  (#match? @_callee "^(ctx|context|test|testInfo|info|test\\s*\\.info\\(\\))\\s*\\.(skip|fixme)$")
  (#not-match? @_arguments "^\\(\\s*(\\)|true\\b|false\\b|['\"`])"))

; requires: \.should\b
((member_expression property: (_) @_property) @assertion (#eq? @_property "should"))
