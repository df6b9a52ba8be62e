((call target: (identifier) @_keyword (arguments . (alias) @name) (do_block) @body) @definition.module
  (#any-of? @_keyword "defmodule" "defprotocol" "defimpl"))

((call
  target: (identifier) @_keyword
  (arguments
    . [
      (identifier) @name
      (call target: (_) @name (arguments) @parameters)
      (binary_operator left: [(identifier) @name (call target: (_) @name (arguments) @parameters)] operator: "when")
    ])
  (do_block)? @body) @definition.function
  (#any-of? @_keyword "def" "defp" "defmacro" "defmacrop" "defguard" "defguardp" "defdelegate"))
