"""File-level defect data sets, cleaned as Fidandan and Buzluca propose.

`build` mines a table from a repository, and `load` reads one from a file. For either table, `rules` finds the
rows to remove, `write` writes the CSV, and `summary` prints the counts.
"""
