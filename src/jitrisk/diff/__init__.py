"""Reads a change from git: file classification, chunks, moves and the interdiff."""
