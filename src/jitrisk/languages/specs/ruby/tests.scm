; RSpec and Minitest
((call !receiver method: (_) @_method arguments: (argument_list . (_) @name)? block: (_)) @test
  (#match? @_method "^([xf]?(it|specify|scenario|example)|its|test|skip|pending)$"))
((call method: (_) @_method arguments: (argument_list . (_) @name) block: (_)) @group
  (#match? @_method "^([xf]?(describe|context|feature)|shared_examples(_for)?)$"))
((call method: (_) @_method) @assertion
  (#match? @_method "^((assert|refute|expect)(_\\w+)?|(must|wont)_\\w+|should(_not)?)$"))

; requires: \b[xf](it|specify|scenario|example|describe|context|feature)\b
((call method: (_) @skip block: (_)) (#match? @skip "^x(it|specify|scenario|example|describe|context|feature)$"))
((call method: (_) @focus block: (_)) (#match? @focus "^f(it|specify|scenario|example|describe|context|feature)$"))

; requires: :focus\b|\bfocus:
((call method: (_) @_method arguments: (argument_list (_) @focus))
  (#match? @_method "^(it|specify|scenario|example|describe|context|feature)$")
  (#match? @focus "^(:focus( *=> *true)?|focus: *true)$"))

; requires: (?m)(^|\bdo|[{;])[ \t]*+(skip|pending)\b|, *:?(skip|pending)\b
((call !receiver method: (_) @skip block: (_)) (#any-of? @skip "skip" "pending"))
((call method: (_) @_method arguments: (argument_list (_) (_) @skip))
  (#match? @_method "^(it|specify|scenario|example|describe|context|feature)$")
  (#match? @skip "^(:(skip|pending)( *=> *(true|['\"].*))?$|(skip|pending): *(true|['\"]))"))
((call method: (_) @_method arguments: (argument_list (pair) @skip.conditional))
  (#match? @_method "^(it|specify|scenario|example|describe|context|feature)$")
  (#match? @skip.conditional "^skip: *+(?!true|false|['\"])"))
((call !receiver method: (_) @_method !block) @skip.statement (#any-of? @_method "skip" "pending"))
([(body_statement (identifier) @skip.statement) (block_body (identifier) @skip.statement)]
  (#any-of? @skip.statement "skip" "pending"))

; requires: is_expected
((call receiver: (identifier) @_receiver) @assertion (#eq? @_receiver "is_expected"))

; requires: \breturn\b
(body_statement (return) @exit)

; requires: if false
((if condition: (false) consequence: (_) @disabled))

; requires: \bdef 
((method name: (_) @name) @test (#match? @name "^test_"))
(method name: (_) @name) @function
(class name: (_) @name) @group
