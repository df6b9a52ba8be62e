[(method) (singleton_method)] @definition.function
[(lambda) (block) (do_block)] @definition.lambda
(class) @definition.class
(module) @definition.module

(assignment left: (_) @name) @binding
(call) @wrapper.call
; The key of a pair is usually a keyword argument, such as `if:`, which is not a name.
[(argument_list) (hash) (pair)] @wrapper
