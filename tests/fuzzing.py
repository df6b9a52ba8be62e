"""Seeded corruption of valid input, for the fuzz tests of parsers."""

import copy
import random
import re

FUZZ_TOKENS = [
    *("", " ", "\n", "\r", "\t", "\f", "é", "\u2028", "\\", "\\n", "#", "/", "*", "@", ":", "=", ",", ".", ";", "-"),
    *("'", '"', "`", "(", ")", "[", "]", "{", "}", "<", ">", "[]", "{}", '""', "null", "true", "0", "1e999", "&", "!"),
    "9" * 5000,
]  # fmt: skip
FUZZ_VALUES = [None, True, -1, 0, 1, 0.5, 10**30, "", "é", "{0}{9}", "%ff%", "\ud800", [], [None], {}]


def corrupt_text(text, rng):
    """Return `text` with up to three runs of tokens replaced by one of `FUZZ_TOKENS` or another token of `text`."""
    tokens = re.findall(r'(?s)"\w+"|\w+|.', text)
    for _ in range(rng.randint(0, 3)):
        index = rng.randrange(len(tokens))
        tokens[index : index + rng.choice([0, 1, 1, 1, 4])] = [rng.choice(rng.choice([FUZZ_TOKENS, tokens]))]
    return "".join(tokens)


def iter_corrupted_texts(text, count=300):
    rng = random.Random(0)
    return (corrupt_text(text, rng) for _ in range(count))


def iter_corrupted_documents(document):
    """Yield copies of the JSON value `document`, in which each nested value is replaced by each of `FUZZ_VALUES`."""
    yield from FUZZ_VALUES
    if isinstance(document, dict | list):
        for key in document if isinstance(document, dict) else range(len(document)):
            for value in iter_corrupted_documents(document[key]):
                corrupted_document = copy.copy(document)
                corrupted_document[key] = value
                yield corrupted_document
