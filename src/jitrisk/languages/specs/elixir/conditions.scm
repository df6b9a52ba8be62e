((call target: (identifier) @keyword (arguments . (_) @condition) (do_block) @body) @check
  (#any-of? @keyword "if" "unless"))
(list) @collection
