"""Analysis of source text by language. Nothing in this package runs git.

`specs` has the rules and queries of each language, in the records of `spec`. `structure` applies the queries.

This package is the only one that knows what a comment is:

- `registry` has the table of comment syntax.
- `comment_stripping` is the regex heuristic, which is fast enough for the window.
- `lexer` finds comments with a parser or a lexer. `verified_stripping` checks the heuristic against it.
- `parser.is_comment_node` identifies comments in a syntax tree.
- `directives` finds the comments that tools interpret, which count as code.
"""
