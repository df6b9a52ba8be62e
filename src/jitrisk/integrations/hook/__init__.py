"""The pre-push hook: its script, its installation, and the code that runs on a push."""
