"""Checks: rules that report small but important changes, which a score cannot detect, as notices.

Each rule is one module or package with a function `find_notices(texts, context)`. To add one:

1. Write the module. `dependency/` shows how to report the facts that hold after a change but not before.
   Parse each file inside `context.catch_parse_error(text)`, and raise `ParseError` if it cannot be read.
2. Register it in `runner.CHECKS`, with a predicate that selects its files by path.
3. Add its `NoticeType` members in `records.py`, and their messages in `reporters/notices.py`.
4. Add its name to `jitrisk.settings.NOTICE_TYPES`, so that `.jitrisk.yml` can turn it off.

A new notice of an existing rule needs only step 3. `tests/checks/test_registry.py` fails if a step is missing.
"""
