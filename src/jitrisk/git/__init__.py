"""Runs git and parses its output. No other package starts a git process."""
