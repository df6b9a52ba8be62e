(block) @definition.function
