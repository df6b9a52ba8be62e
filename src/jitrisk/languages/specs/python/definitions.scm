(function_definition) @definition.function
(lambda) @definition.lambda
(class_definition) @definition.class

(assignment left: (_) @name) @binding
(pair key: (_) @name) @binding
(call) @wrapper.call
[(argument_list) (parenthesized_expression) (expression_list)] @wrapper
[(decorated_definition) (expression_statement)] @declaration
