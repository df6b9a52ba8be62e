(if_statement condition: (_) @condition) @check
(assert_statement . (_) @condition) @assertion
((expression_statement (method_invocation name: (_) @callee) @assertion)
  (#match? @callee "^(requireNonNull|checkArgument|checkState|checkNotNull)$"))
(array_initializer) @collection
