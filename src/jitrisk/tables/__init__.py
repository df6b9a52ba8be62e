"""Reads and writes users' tables.

`sheet` decodes a file into delimited text, `read` finds the table in that text, and `table` converts its columns.
`write` writes results as CSV.
"""
