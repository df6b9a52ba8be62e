"""Threads, forked processes and process pools."""
