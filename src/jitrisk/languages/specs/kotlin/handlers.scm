((catch_block (user_type) @_type (block) @body) @handler (#any-of? @_type "Exception" "RuntimeException" "Throwable"))
