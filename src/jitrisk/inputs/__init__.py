"""Reads the reports of other tools: test coverage, and findings in SARIF."""
