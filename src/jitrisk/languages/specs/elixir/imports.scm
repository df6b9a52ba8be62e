((call target: (identifier) @_keyword (arguments . [(alias) (dot)] @path .)) @import (#eq? @_keyword "alias"))
((call
  target: (identifier) @_keyword
  (arguments . (alias) @module (keywords (pair key: (_) @_option value: (alias) @alias)))) @import
  (#eq? @_keyword "alias") (#match? @_option "^as:"))
((call target: (identifier) @_keyword (arguments . (alias) @module)) @import
  (#any-of? @_keyword "import" "require" "use"))
