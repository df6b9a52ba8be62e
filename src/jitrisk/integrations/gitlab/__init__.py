"""The GitLab CI job, and a merge request client built on python-gitlab."""
