"""Ranks all files of one commit by how likely they are to need a fix."""
