"""Metrics of a change, and the window of earlier changes that it is compared with."""
