(catch_expression "catch" @handler (block) @body .)
