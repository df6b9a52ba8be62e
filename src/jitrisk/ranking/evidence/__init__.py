"""Facts about a changed file that a reviewer should know. None of them alters a score."""
