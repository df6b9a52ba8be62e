"""One package for each language. See "Add a language" in docs/architecture.md."""
