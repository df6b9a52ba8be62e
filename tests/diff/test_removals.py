"""Test that a removed check or entry is reported with its text, and that no other edit is reported as one."""

import random
import re

import pytest

from jitrisk.diff.reader import read_changes
from jitrisk.diff.removals import find_removals
from jitrisk.git.repo import Repo
from jitrisk.history.timeline import CommitRange
from jitrisk.settings import Settings
from jitrisk.storage.cache import Cache
from support import index_files_by_path

GUARD = "    if not user.allowed:\n        raise Denied()\n"
SERVE = "def serve(user):\n«" + GUARD + "|»    return secret(user)\n"
GAINED_GUARD = "«|" + GUARD + "»"

# In these sources, `«old|new»` marks an edit. Each case has an extension, a source and the removed condition.
REMOVED_CHECKS = {
    "guard": ("py", SERVE, "not user.allowed"),
    "assertion": ("py", "def f(n):\n«    assert n > 0, 'empty'\n|»    return 1 / n\n", "n > 0"),
    "operand": ("py", "def f(user):\n    if user« and user.admin|»:\n        grant()\n", "user.admin"),
    "null test operand": ("py", "def f(user):\n    if «user and |»user.admin:\n        grant()\n", "user"),
    "unconditional body": ("py", "def f(user):\n«    if user.admin:\n    |»    grant(user)\n", "user.admin"),
    "last guard": ("py", "def validate(user):\n    load()\n«" + GUARD + "|»", "not user.allowed"),
    "guard moved to an unrelated function": (
        "py",
        SERVE + "\n\ndef export(user):\n" + GAINED_GUARD + "    return rows(user)\n",
        "not user.allowed",
    ),
    "c": (
        "c",
        "int f(char *p, int n) {\n«  if (n > MAX)\n    return -EINVAL;\n|»  return copy(p, n);\n}\n",
        "n > MAX",
    ),
    "c assertion": ("c", "int f(char *p) {\n«  assert(p);\n|»  return *p;\n}\n", "assert(p)"),
    "cpp": ("cpp", "int f(T *p) {\n«  if (!p) { return 0; }\n|»  return p->n;\n}\n", "!p"),
    "objective-c": (
        "m",
        '#import "a.h"\nint f(T *p) {\n«  if (!p) { return 0; }\n|»  return p->n;\n}\n',
        "!p",
    ),
    "csharp": (
        "cs",
        "class A {\n void F(U u) {\n«  if (!u.Admin) throw new E();\n|»  Run();\n }\n}\n",
        "!u.Admin",
    ),
    "go": (
        "go",
        "package a\nfunc f() error {\n\tx, err := g()\n«\tif err != nil {\n\t\treturn err\n\t}\n|»\treturn h(x)\n}\n",
        "err != nil",
    ),
    "java": (
        "java",
        "class A {\n void f(U u) {\n«  if (u == null) return;\n|»  u.run();\n }\n}\n",
        "u == null",
    ),
    "javascript": ("js", "function f(u) {\n«  if (!u.admin) throw new Error();\n|»  run();\n}\n", "!u.admin"),
    "typescript": ("ts", "const f = (u: U) => {\n«  if (!u.admin) return;\n|»  run();\n};\n", "!u.admin"),
    "vue": (
        "vue",
        "<script>\nfunction f(u) {\n«  if (!u.admin) return;\n|»  run();\n}\n</script>\n",
        "!u.admin",
    ),
    "php": (
        "php",
        "<?php\nfunction f($u) {\n«  if (!$u->admin) { abort(403); }\n|»  run();\n}\n",
        "!$u->admin",
    ),
    "ruby": ("rb", "def f(user)\n«  return unless user.admin?\n|»  run\nend\n", "user.admin?"),
    "rust": (
        "rs",
        "fn f(n: u8) -> R {\n«    if n > MAX {\n        return Err(Size);\n    }\n|»    run(n)\n}\n",
        "n > MAX",
    ),
    "kotlin": ("kt", "fun f(u: U) {\n«  if (!u.admin) return\n|»  run()\n}\n", "!u.admin"),
    "swift": ("swift", "func f(u: U) {\n«  guard u.admin else { return }\n|»  run()\n}\n", "u.admin"),
    "scala": ("scala", "def f(n: Int) = {\n«  require(n > MIN)\n|»  run(n)\n}\n", "require(n > MIN)"),
    "bash": ("sh", "cd build« OR exit 1|»\nrm -r out\n", "cd build"),
    "lua": ("lua", "function f(u)\n«  if not u.admin then return end\n|»  run()\nend\n", "not u.admin"),
    "elixir": (
        "ex",
        "def f(u) do\n«  unless u.admin do\n    raise Denied\n  end\n|»  run()\nend\n",
        "u.admin",
    ),
    "zig": (
        "zig",
        "fn f(n: u8) !void {\n«    if (n > max) return error.Size;\n|»    run(n);\n}\n",
        "n > max",
    ),
    "hcl": (
        "tf",
        'variable "n" {\n  type = number\n«  validation {\n    condition = var.n > 1\n  }\n|»}\n',
        "var.n > 1",
    ),
}

OTHER_EDITS = {
    "nested": "def f(e):\n    if is_io(e)« and e.retry:\n|:\n        if e.retry:\n    »        run()\n",
    "merged": "def f(e):\n    if is_io(e)«:\n        if e.retry:\n    | and e.retry:\n»        run()\n",
    "negated": "def f(a):\n«    if a.x and a.y:\n        one()\n    else:\n        two()\n"
    "|    if not a.x:\n        return two()\n    one() if a.y else two()\n»",
    "variable": "def f(u):\n«    if u.active and u.admin:\n|    ok = all([u.active, u.admin])\n"
    "    if ok:\n»        run()\n",
    "existing helper": "def serve(user):\n«"
    + GUARD
    + "|    require_access(user)\n»    return secret(user)\n",
    "decorator": "«|@login_required\n»" + SERVE,
    "callee": SERVE + "\n\ndef secret(user):\n" + GAINED_GUARD + "    return 1\n",
    "caller": SERVE + "\n\ndef route(user):\n" + GAINED_GUARD + "    return serve(user)\n",
    "caller's caller": SERVE
    + "\n\ndef route(user):\n    return serve(user)\n\n\ndef handle(user):\n"
    + GAINED_GUARD
    + "    return route(user)\n",
    "specific condition in an unrelated function": "def setup(o):\n    if «not o.use_color or |»o.external:\n"
    "        o.color_moved = 0\n\n\ndef flush(o):\n    if o.color_moved«| and o.use_color»:\n        emit()\n",
    "inlined flag": "def f(o):\n«    seen = False\n    if o.flags & SEEN:\n        seen = True\n|»    log(o)\n"
    "«    if not seen:\n        add(o)\n|    if o.flags & SEEN:\n        return\n    add(o)\n»",
    "returned condition": "def f(s):\n    log()\n«    if s.skips:\n        return False\n    return True\n"
    "|    return not s.skips\n»",
    "constant operand": "def f(p):\n    if p.renamed« and 1|»:\n        run()\n",
    "type checker flag": "def f(p):\n    if «not typing.TYPE_CHECKING and |»p.renamed:\n        run()\n",
    "filter in a callee": SERVE + "\n\ndef secret(user):\n    return rows«|.only_allowed()»\n",
    "new function": SERVE + "«|\n\ndef authorize(user):\n" + GUARD + "»",
    "try": "def f(o):\n«    if hasattr(o, 'g'):\n        return o.g()\n|    try:\n        return o.g()\n"
    "    except AttributeError:\n        pass\n»",
    "clamp": "def f(n):\n«    if n > 9:\n        n = 9\n|    n = min(n, 9)\n»    return n\n",
    "default value": "def f(k):\n«    rows = m.get(k)\n    if not rows:\n        return\n"
    "|    rows = m.get(k, ())\n»    use(rows)\n",
    "membership": "def f(k):\n    if «k == 'a' or k == 'b'|k in ('a', 'b')»:\n        run()\n",
    "deleted branch": "def f(u):\n«    if u.legacy:\n        migrate(u)\n|»    run()\n",
    "deleted special case": "def f(k):\n«    if k == 'old':\n        return convert(k)\n|»    return load(k)\n",
    "deleted with its subject": "def f():\n«    data = read()\n    if not data:\n        raise Empty()\n"
    "    use(data)\n|»    run()\n",
    "deleted function": "«def serve(user):\n"
    + GUARD
    + "    return secret(user)\n\n\n|»def other():\n    pass\n",
    "duplicate": "def serve(user):\n" + GUARD + "    log()\n«" + GUARD + "|»    return secret(user)\n",
    "comment": "def f():\n«    # if not user.allowed: raise Denied()\n|»    run()\n",
    "replaced entry": "NAMES = [\n    'a',\n«    'b',\n    'c',\n|    *OTHERS,\n»]\n",
    "reordered entry": "NAMES = [\n«    'a',\n|»    'b',\n    'c',\n«|    'a',\n»]\n",
    "deleted list": "«NAMES = [\n    'a',\n]\n|»LIMIT = 1\n",
    "argument": "run(\n    'a',\n«    'b',\n|»)\n",
}

REMOVED_ENTRIES = {
    "tuple": ("py", "NAMES = (\n    'a',\n«    # Why.\n    'b',\n|»    'c',\n)\n", "'b'"),
    "one line": ("py", "NAMES = ['a', «'b', |»'c']\n", "'b'"),
    "object": ("js", "const limits = {\n  a: 1«,\n  b: 2|»\n};\n", "b: 2"),
    "table": ("c", 'struct op ops[] = {\n  {"a", run_a},\n«  {"b", run_b},\n|»};\n', '{"b", run_b}'),
    "map": ("go", 'package a\nvar m = map[string]int{\n\t"a": 1,\n«\t"b": 2,\n|»}\n', '"b": 2'),
}


def commit_edits(repo, sources):
    """Commit the old and then the new version of each of `sources`. Return the two commit ids."""
    for version in (r"\1", r"\2"):
        files = {path: re.sub(r"«([^|]*)\|([^»]*)»", version, source) for path, source in sources.items()}
        repo.commit(files={path: text.replace(" OR ", " || ") for path, text in files.items()})
    return repo.run_git("rev-parse", "HEAD~", "HEAD").split()


def list_removals(repo, *changes):
    """Return, for each of `changes`, the kind and text of all that its sources remove when changed together."""
    sources = {
        f"{index}/{path}": text for index, change in enumerate(changes) for path, text in change.items()
    }
    commit_range = CommitRange(*commit_edits(repo, sources), 0, [])
    results = []
    with Repo(repo.path) as opened_repo:
        (change,) = read_changes(opened_repo, [commit_range], Settings())
        for index in range(len(changes)):
            files = [file for file in change.files if file.path.startswith(f"{index}/")]
            removals = find_removals(opened_repo, Cache(None), files)
            results.append([(item.kind, item.text) for items in removals.values() for item in items])
    return results


@pytest.mark.parametrize(("kind", "cases"), [("check", REMOVED_CHECKS), ("entry", REMOVED_ENTRIES)])
def test_removal_is_reported_with_its_text(repo, kind, cases):
    results = list_removals(repo, *({f"a.{extension}": source} for extension, source, _ in cases.values()))
    assert dict(zip(cases, results, strict=True)) == {name: [(kind, case[2])] for name, case in cases.items()}


def test_rewritten_moved_or_deleted_code_is_not_a_removal(repo):
    results = list_removals(repo, *({"a.py": source} for source in OTHER_EDITS.values()))
    assert dict(zip(OTHER_EDITS, results, strict=True)) == {name: [] for name in OTHER_EDITS}


def test_guard_that_moves_to_another_file_is_removed_only_if_that_function_is_unrelated(repo):
    results = list_removals(
        repo,
        {"a.py": SERVE, "b.py": "def secret(user):\n" + GAINED_GUARD + "    return 1\n"},
        {"a.py": SERVE, "b.py": "LIMIT = 1\n«|\n\ndef authorize(user):\n" + GUARD + "»"},
        {"a.py": SERVE, "b.py": "def export(user):\n" + GAINED_GUARD + "    return 1\n"},
    )
    assert results == [[], [], [("check", "not user.allowed")]]


def test_assertion_of_an_inline_test_is_not_a_check(repo):
    function = "    fn f() {\n«        assert!(is_open());\n|»        run();\n    }\n"
    sources = (header + function + "}\n" for header in ("#[cfg(test)]\nmod tests {\n", "mod cart {\n"))
    results = list_removals(repo, *({"a.rs": source} for source in sources))
    assert results == [[], [("check", "assert!(is_open())")]]


def test_file_without_a_parser_has_no_removals(repo):
    assert list_removals(repo, {"a.pl": "sub f {\n«  die if !$user;\n|»  run();\n}\n"}) == [[]]


def test_shuffled_guards_are_reported_only_if_one_is_deleted(repo):
    rng = random.Random(0)
    changes, expected = [], []
    for _ in range(20):
        names = rng.sample(["size", "owner", "token", "quota", "scope"], 4)
        kept_names = rng.sample(names, rng.choice([3, 4]))
        old_guards, new_guards = (
            "".join(f"    if not {name}:\n        raise Invalid()\n" for name in side)
            for side in (names, kept_names)
        )
        changes.append({"a.py": f"def f():\n«{old_guards}|{new_guards}»    run()\n"})
        expected.append({("check", f"not {name}") for name in names if name not in kept_names})
    results = list_removals(repo, *changes)
    assert any(results)
    assert all(set(result) <= allowed for result, allowed in zip(results, expected, strict=True))


def test_removed_entry_is_named_and_outranks_a_deleted_call(repo_with_history):
    sources = {"src/names.py": REMOVED_ENTRIES["tuple"][1], "src/log.py": "start()\n«log(state)\n|»"}
    commit_edits(repo_with_history, sources)
    files = index_files_by_path(repo_with_history.rank())
    assert files["src/names.py"]["reasons"] == ["removes an entry: `'b'`"]
    assert files["src/names.py"]["risk"] > 2 * files["src/log.py"]["risk"]
