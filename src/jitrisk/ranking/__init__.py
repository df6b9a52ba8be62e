"""The pipeline from a target to a ranking, with its result types, reasons and gate."""
