"""Renders rankings for output: terminal text, Markdown, JSON, SARIF, a unified diff or HTML."""
