"""The cache, the worker lock and temporary directories."""
