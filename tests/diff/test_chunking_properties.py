"""Property tests of chunking on malformed code and on code that moves between files."""

import random
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from diff.test_chunking import apply_chunks, diff_files
from jitrisk.diff.line_alignment import match_items

SYNTAX_FRAGMENTS = [
    b"", b" ", b"{", b"}", b"\t};", b"/*", b"*/", b'"""', b"# note", b"// note", b"call(", b"a,", b")", b"\\",
    b"def f():", b"int f(void)", b"    if (a &&", b"        return b;", b"end", b"<div>", b"\xff\r",
]  # fmt: skip
EXTENSIONS = ["c", "py", "js", "rb", "go", "yml", "html", "sh", "sql", "unknown"]
SEEDS = st.integers(0, 2**32)


def generate_statement(rng):
    indent = b"  " * rng.randrange(3)
    return b"%stotal_%d = compute_something(first, second);" % (indent, rng.randrange(10**9))


def shuffle_blocks(rng, files, generate_line):
    """Return a copy of `files` with blocks copied, moved, deleted, or inserted from `generate_line(rng)`."""
    files = [list(lines) for lines in files]
    for _ in range(rng.randint(1, 6)):
        source_file, target_file = rng.choice(files), rng.choice(files)
        start, size = rng.randint(0, len(source_file)), rng.choice([1, 3, 8, 40])
        is_new_block = rng.random() >= 0.7
        block = (
            [generate_line(rng) for _ in range(size)] if is_new_block else source_file[start : start + size]
        )
        if rng.random() < 0.7:
            del source_file[start : start + size]
        index = rng.randint(0, len(target_file))
        target_file[index:index] = block * rng.choice([0, 1, 1, 1, 2])
    return files


@given(SEEDS)
def test_chunks_of_arbitrary_text_contain_each_changed_line_once(seed):
    rng = random.Random(seed)
    fragment_probability = rng.random()

    def generate_line(rng):
        return (
            rng.choice(SYNTAX_FRAGMENTS) if rng.random() < fragment_probability else generate_statement(rng)
        )

    old_files = [[generate_line(rng) for _ in range(rng.choice([0, 5, 80]))] for _ in range(3)]
    new_files = shuffle_blocks(rng, old_files, generate_line)
    file_diffs = diff_files(old_files, new_files, rng.choice(EXTENSIONS), detailed=rng.random() < 0.8)
    for file_id, file_diff in file_diffs.items():
        assert apply_chunks(file_diff, old_files[file_id], new_files[file_id]) == new_files[file_id]
        assert all(
            chunk.added_count + chunk.removed_count and chunk.exposure >= 0 for chunk in file_diff.chunks
        )


@given(st.lists(st.integers(0, 9)), st.lists(st.integers(0, 9)))
def test_matched_items_are_equal_and_in_order(old, new):
    pairs = match_items(old, new)
    assert all(old[old_index] == new[new_index] for old_index, new_index in pairs)
    assert all(first[0] < second[0] and first[1] < second[1] for first, second in pairwise(pairs))
    assert bool(pairs) == bool(set(old) & set(new))
