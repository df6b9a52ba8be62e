(function_item) @definition.function
(closure_expression) @definition.lambda
[(impl_item) (trait_item)] @definition.class
[(struct_item) (enum_item) (union_item) (type_item)] @definition.type
(mod_item body: (_)) @definition.module

(let_declaration pattern: (_) @name) @binding
(static_item name: (_) @name) @binding
(const_item name: (_) @name) @binding
(assignment_expression left: (_) @name) @binding
(call_expression) @wrapper.call
[(arguments) (parenthesized_expression) (await_expression) (reference_expression)] @wrapper
(attribute_item) @attribute
