"""Support for checks that extract facts from both versions of a file, and report those that are new."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from jitrisk.checks.records import ChangedText, CheckContext, Notice, NoticeType
from jitrisk.named_tuple import NamedTuple


class Fact(NamedTuple):
    """A statement about one version of a file. The fields are those of `Notice`."""

    type: NoticeType
    name: str = ""
    detail: str = ""


type FactLines = Mapping[Fact, int]
"""The facts of one version of a file, each with its line number."""
type FactIterator = Iterator[tuple[Fact, int]]
"""The items of a `FactLines`."""


def report_new_facts(
    texts: Sequence[ChangedText],
    context: CheckContext,
    extract_facts: Callable[[ChangedText], tuple[FactLines, FactLines]],
) -> Iterator[Notice]:
    """Yield a notice for each fact that a file gains, unless another of `texts` loses it.

    `extract_facts` returns a file's old and new facts. If it raises `ParseError`, `context` records the file.
    """
    files = []
    for text in texts:
        with context.catch_parse_error(text):
            files.append((text.file.path, *extract_facts(text)))
    removed_facts = {fact for _, old_facts, new_facts in files for fact in old_facts if fact not in new_facts}
    for path, old_facts, new_facts in files:
        for fact, line in new_facts.items():
            if fact not in old_facts and fact not in removed_facts:
                yield Notice(fact.type, path, line, fact.name, fact.detail)
