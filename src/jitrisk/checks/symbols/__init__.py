"""Finds the definitions that a change removes or gives another signature, and the unchanged code that uses them."""
