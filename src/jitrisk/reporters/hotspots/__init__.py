"""Renders hotspot rankings as terminal text, Markdown, JSON and CSV."""
