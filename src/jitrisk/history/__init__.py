"""Reads the history before a change: commits, fixes, renames, and the lines that they wrote."""
