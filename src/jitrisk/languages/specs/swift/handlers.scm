((catch_block (statements)? @body) @handler (#match? @handler "^catch\\s*(_\\s*|let \\w+\\s*)?\\{"))
