"""The GitHub Action: event parsing, job outputs, and API clients for GitHub, Gitea and Forgejo."""
