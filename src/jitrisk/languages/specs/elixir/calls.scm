(call target: [(identifier) @name (dot left: (_) @receiver right: (identifier) @name)] (arguments)? @arguments) @call

((call
  target: (identifier) @_keyword @not_call
  (arguments . [(call target: (_) @not_call) (binary_operator left: (call target: (_) @not_call))]?))
  (#any-of? @_keyword "def" "defp" "defmacro" "defmacrop" "defguard" "defguardp" "defdelegate" "defmodule"))
(unary_operator
  operator: "@"
  operand: (call target: (_) @not_call (arguments (binary_operator left: (call target: (_) @not_call) operator: "::"))?))
