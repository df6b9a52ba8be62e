"""The `deletion` notice resolves each import from the file that contains it."""

import pytest

import jitrisk
from jitrisk.checks.symbols import head_tree

# Each case has the files before the change, the deleted paths, and the expected locations of notices.
CASES = {
    "languages without a grammar": (
        {
            "lib/price.dart": "int price = 1;\n",
            "lib/tax.dart": "int tax = 1;\n",
            "lib/cart.dart": "/*\nimport 'tax.dart';\n*/\nimport 'package:shop/price.dart';\n",
            "pubspec.yaml": "name: shop\n",
            "style/_colors.scss": "$red: red;\n",
            "style/main.scss": "@use 'colors';\n",
            "Token.sol": "contract Token {}\n",
            "Sale.sol": 'import {Token} from "./Token.sol";\n',
        },
        ["lib/price.dart", "lib/tax.dart", "style/_colors.scss", "Token.sol"],
        ["Sale.sol:1", "lib/cart.dart:4", "style/main.scss:1"],
    ),
    "file name with two extensions": (
        {
            "a.svelte.ts": "export const a = 1\n",
            "App.svelte": '<script>\nimport { a } from "./a.svelte"\n</script>\n',
        },
        ["a.svelte.ts"],
        ["App.svelte:2"],
    ),
    "libraries with the name of a deleted file": (
        {
            "scripts/redis.py": "a = 1\n",
            "celery.py": "b = 1\n",
            "requirements.txt": "celery>=5\n",
            "app/cache.py": "import redis\nimport celery\n",
            "go.mod": "module example.com/shop\n",
            "errors/errors.go": "package errors\n",
            "main.go": 'package main\nimport "github.com/pkg/errors"\n',
        },
        ["scripts/redis.py", "celery.py", "errors/errors.go"],
        [],
    ),
    "same name in another service": (
        {
            f"{service}/{name}": text
            for service in "ab"
            for name, text in (("utils.py", "a = 1\n"), ("main.py", "import utils\n"))
        },
        ["a/utils.py"],
        ["a/main.py:1"],
    ),
    "path relative to a PHP file": (
        {"app/tax.php": "<?php $a = 1;\n", "app/cart.php": "<?php\nrequire_once __DIR__ . '/tax.php';\n"},
        ["app/tax.php"],
        ["app/cart.php:2"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_deletion_gives_the_expected_notices(repo, case):
    files, deleted_paths, expected = CASES[case]
    repo.commit("Start", files)
    repo.commit("Delete", dict.fromkeys(deleted_paths))
    assert [f"{notice.path}:{notice.line}" for notice in jitrisk.rank(repo.path).notices] == expected


def test_python_package_moved_to_another_source_root_is_not_parsed(repo, monkeypatch):
    modules = {
        "shop/__init__.py": "b = 2\n",
        "shop/tax.py": "a = 1\n",
        "shop/cart.py": "from shop.tax import a\n",
    }
    repo.commit("Start", modules)
    repo.commit("Move", dict.fromkeys(modules) | {f"src/{path}": text for path, text in modules.items()})
    parsed_paths = []
    monkeypatch.setattr(head_tree, "parse_source", lambda path, _: parsed_paths.append(path))
    assert jitrisk.rank(repo.path).notices == ()
    assert parsed_paths == []
