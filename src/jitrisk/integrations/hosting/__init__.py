"""Logic shared by all code hosts: when to comment on a pull request, and when to fail its CI job."""
