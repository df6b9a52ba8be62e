critical:
  - src/m7.py
  - "*.sql"
ignore:
  - legacy/
always_rank:
  - tests/harness/
fix_pattern: '^(bug|hotfix)\b|\bBUG-\d+'
bots:
  - c?
metrics:
  fixes: higher
  hunks: higher
  ndev: higher
  exp: lower
  lt: auto
window: 100
horizon: 140
levels:
  high: 0.95
  medium: 5%
fail_on: high
time_limit: 60
