"""Suggests the test files to run first for a change, from history, paths and shared identifiers."""
