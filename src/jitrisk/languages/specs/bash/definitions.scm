(function_definition) @definition.function
