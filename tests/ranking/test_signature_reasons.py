"""The reason for a changed signature, with the callers and overrides that the change does not touch."""

import pytest

import jitrisk

PYTHON_CALLS = "from tax import compute\n\ncompute(1)\ncompute(1, 2)\ncompute(1, rate=2)\ncompute(*values)\n"

# Each case has the other files, a path with its template, the old and new parameters, and the expected reason.
PYTHON_FUNCTION = ({"cart.py": PYTHON_CALLS}, "tax.py", "def compute({}):\n    return 1\n", "price, rate=1")
CASES = {
    "optional parameter added": (*PYTHON_FUNCTION, "price, rate=1, base=0", "`compute` adds `base`"),
    "default removed": (
        *PYTHON_FUNCTION,
        "price, rate",
        "`compute` removes the default of `rate`, with 1 unchanged caller (`cart.py:3`)",
    ),
    "parameter renamed": (
        *PYTHON_FUNCTION,
        "price, factor=1",
        "`compute` renames `rate` to `factor`, with 1 unchanged caller (`cart.py:5`)",
    ),
    "parameter removed": (
        *PYTHON_FUNCTION,
        "price",
        "`compute` removes `rate`, with 2 unchanged callers (`cart.py:4`, `cart.py:5`)",
    ),
    "parameter made keyword-only": (
        *PYTHON_FUNCTION,
        "price, *, rate=1",
        "`compute` makes `rate` keyword-only, with 1 unchanged caller (`cart.py:4`)",
    ),
    "parameter renamed and another appended": (
        *PYTHON_FUNCTION,
        "cost, rate=1, base=0",
        "`compute` adds `base` and renames `price` to `cost`",
    ),
    "only an annotation changed": (*PYTHON_FUNCTION, "price: int, rate: int = 1", None),
    "parameter added on its own line": (
        {"cart.ts": "import { compute } from './tax'\ncompute(1)\nother.compute(1)\n"},
        *("tax.ts", "export function compute(\n{}) {{\n  return 1\n}}\n", "  price: number,\n"),
        "  price: number,\n  rate: number,\n",
        "`compute` adds `rate`, with 1 unchanged caller (`cart.ts:2`)",
    ),
    "parameters reordered in C": (
        {"cart.c": "int f(void)\n{\n  return compute(1, 2);\n}\n"},
        *(
            "tax.c",
            "int compute({})\n{{\n  return 1;\n}}\n",
            "int price, char *rate",
            "char *rate, int price",
        ),
        "`compute` reorders the parameters, with 1 unchanged caller (`cart.c:3`)",
    ),
    "parameter renamed in Go": (
        {"cart.go": "package a\n\nfunc f() { compute(1, 2) }\n"},
        *("tax.go", "package a\n\nfunc compute({}) {{}}\n", "price, rate int", "price, factor int"),
        "`compute` renames `rate` to `factor`",
    ),
    "override": (
        {"vat.py": "from tax import Tax\n\n\nclass Vat(Tax):\n    def compute(self):\n        return 2\n"},
        *("tax.py", "class Tax:\n    def compute({}):\n        return 1\n", "self", "self, rate=1"),
        "`compute` adds `rate`, with 1 unchanged override (`vat.py:5`)",
    ),
    "constructor": (
        {"cart.py": "from tax import Tax\n\nTax(1)\nTax(1, 2)\n"},
        *("tax.py", "class Tax:\n    def __init__({}):\n        pass\n", "self, a, b=1", "self, a"),
        "`Tax` removes `b`, with 1 unchanged caller (`cart.py:4`)",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_signature_change_gives_the_expected_reason(repo, case):
    other_files, path, template, old_parameters, parameters, expected = CASES[case]
    repo.commit("Start", other_files | {path: template.format(old_parameters)})
    repo.commit("Change", {path: template.format(parameters)})
    for cache_state in ("cold", "warm"):
        reasons = [
            text for chunk in jitrisk.rank(repo.path).plan for text in chunk.reasons if "signature" in text
        ]
        assert reasons == ([f"the signature of {expected}"] if expected else []), cache_state


def test_json_lists_every_unchanged_caller_and_the_reason_only_three(repo):
    calls = "from tax import compute\n" + "".join(f"compute({index})\n" for index in range(6))
    repo.commit("Start", {"tax.py": "def compute(price):\n    return 1\n", "cart.py": calls})
    repo.commit(
        "Change",
        {"tax.py": "def compute(price, rate):\n    return 1\n", "cart.py": calls.replace("(0)", "(0, 1)")},
    )
    chunk = next(chunk for chunk in repo.rank()["plan"] if chunk["path"] == "tax.py")
    assert chunk["unchanged_uses"] == [
        {"kind": "caller", "path": "cart.py", "line": line} for line in range(3, 8)
    ]
    assert chunk["reasons"][0].endswith("(`cart.py:3`, `cart.py:4`, `cart.py:5` and 2 more)")


def test_caller_that_the_change_edits_in_a_test_file_is_not_listed(repo):
    calls = "from tax import compute\ncompute(\n    1,\n    2,\n)\ncompute(3, 4)\ncompute(5, 6)\n"
    repo.commit("Start", {"tax.py": "def compute(a, b=1):\n    return 1\n", "tests/test_tax.py": calls})
    edited_calls = calls.replace("    1,\n", "").replace("3, 4", "4")
    repo.commit("Change", {"tax.py": "def compute(b=1):\n    return 1\n", "tests/test_tax.py": edited_calls})
    assert [use["line"] for use in repo.rank()["plan"][0]["unchanged_uses"]] == [6]
