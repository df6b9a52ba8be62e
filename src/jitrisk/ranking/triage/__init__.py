"""Judges a change as a whole: its level, and whether it is low risk."""
