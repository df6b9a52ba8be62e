((rescue_block (stab_clause left: (_) @_pattern right: (_) @body) @handler) (#match? @_pattern "^_\\w*$"))
