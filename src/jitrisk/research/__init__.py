"""Data sets, table scoring and the papers' studies. This package imports the product, never the reverse."""
