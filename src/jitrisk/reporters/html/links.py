"""Finds the section of the page that shows a given line."""

from collections.abc import Sequence

from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.reasons import MovedCode, Reason, SameEdit
from jitrisk.ranking.sections import DiffSection


class LinkTarget(NamedTuple):
    section_number: int
    """The position in review order, from 1."""
    side: str
    """`old` or `new`: the version that `line` refers to."""
    line: int | None


class SectionIndex:
    """Maps the paths and line numbers of both versions to `sections`, which are in review order."""

    def __init__(self, sections: Sequence[DiffSection]) -> None:
        self._numbers_by_file: dict[tuple[str, str], dict[int | None, int]] = {}
        for number, section in enumerate(sections, 1):
            file = section.file
            old_numbers = self._numbers_by_file.setdefault(
                ("old", file.old_path or file.path), {None: number}
            )
            new_numbers = self._numbers_by_file.setdefault(("new", file.path), {None: number})
            for line in (line for block in section.blocks for line in block if not line.borrowed_side):
                if line.sign == "-":
                    old_numbers[line.old_number] = number
                    new_numbers.setdefault(line.new_number, number)
                elif line.sign == "+":
                    new_numbers[line.new_number] = number
                else:  # Context belongs to a section only if no section changes that line.
                    old_numbers.setdefault(line.old_number, number)
                    new_numbers.setdefault(line.new_number, number)

    def find_line(self, path: str, line: int | None, side: str = "new") -> LinkTarget | None:
        """Return the section that shows `line`, or the file's first section if `line` is None."""
        number = self._numbers_by_file.get((side, path), {}).get(line)
        return LinkTarget(number, side, line) if number else None

    def find_reason_target(self, section: DiffSection, reason: Reason) -> LinkTarget | None:
        """Return the other end of a move or the original of a repeated edit, if the page shows it."""
        match reason:
            case SameEdit(path, line):
                return self.find_line(path, line)
            case MovedCode(path=path, line=line, is_outgoing=True):
                return self.find_line(path or section.file.path, line)
            case MovedCode(path=path, line=line):
                return self.find_line(path or section.file.old_path or section.file.path, line, "old")
        return None
