"""The reasons for new code that swallows an exception, or switches off a linter or a type checker."""

# ruff: noqa: E501 - each row of a table stays on one line

import pytest

import jitrisk
from jitrisk.ranking.evidence import suppressions
from jitrisk.ranking.messages import format_reason
from support import generate_source

SWALLOWS = "swallows an exception at line {}"
JAVA = "class A {{\n  void run() {{\n    {}\n  }}\n}}\n"
HANDLER = "def load():\n    try:\n        read(path)\n    except Exception:\n        {}\n"

# Each case has a file's extension, its text, and the expected reason or None.
NEW_FILES = [
    ("py", HANDLER.format("pass"), SWALLOWS.format(4)),
    ("py", "try:\n    run()\nexcept:  # Optional\n    ...\n", SWALLOWS.format(3)),
    ("py", "try:\n    run()\nexcept (OSError, BaseException) as error:\n    pass\n", SWALLOWS.format(3)),
    ("py", "with contextlib.suppress(Exception):\n    run()\n", SWALLOWS.format(1)),
    ("py", "try:\n    run()\nexcept KeyError:\n    pass\n", None),
    ("py", HANDLER.format("log()"), None),
    ("js", "try { run() } catch {\n  // Optional\n}\n", SWALLOWS.format(1)),
    ("ts", "run()\n  .catch(() => {})\n", SWALLOWS.format(2)),
    ("js", "try { run() } catch (error) { log(error) }\nrun().catch((error) => log(error))\n", None),
    ("java", JAVA.format("try { run(); } catch (Exception e) {}"), SWALLOWS.format(3)),
    ("java", JAVA.format("try { run(); } catch (IOException e) {}"), None),
    ("cs", JAVA.format("try { Run(); } catch { }"), SWALLOWS.format(3)),
    ("cpp", "void f() { try { run(); } catch (...) {} }\n", SWALLOWS.format(1)),
    ("php", "<?php\ntry { run(); } catch (\\Throwable $e) {}\n", SWALLOWS.format(2)),
    ("rb", "begin\n  run\nrescue => error\nend\n", SWALLOWS.format(3)),
    ("rb", "def f\n  run\nrescue StandardError\n  nil\nend\n", SWALLOWS.format(3)),
    ("rb", "value = run rescue nil\n", SWALLOWS.format(1)),
    ("rb", "def f\n  run\nrescue StandardError\n  log\nend\ndef g\n  run\nrescue\n  log\nend\n", None),
    ("go", "package a\nfunc f() {\n\tdefer func() { _ = recover() }()\n}\n", SWALLOWS.format(3)),
    ("rs", "fn f() {\n    match run() {\n        Ok(a) => log(a),\n        Err(_) => {}\n    }\n}\n", SWALLOWS.format(4)),
    ("kt", "fun f() {\n  try { run() } catch (e: Exception) { }\n}\n", SWALLOWS.format(2)),
    ("swift", "do { try run() } catch { }\n", SWALLOWS.format(1)),
    ("swift", "do { try run() } catch { log(error) }\n", None),
    ("scala", "def f() = try { run() } catch { case _: Throwable => }\n", SWALLOWS.format(1)),
    ("scala", "def f() = try { run() } catch { case e: Throwable => log(e) }\n", None),
    ("ex", "try do\n  run()\nrescue\n  _ -> nil\nend\n", SWALLOWS.format(4)),
    ("zig", "fn f() void {\n    run() catch {};\n}\n", SWALLOWS.format(2)),
    ("m", "#import <a.h>\nvoid f() { @try { run(); } @catch (NSException *e) {} }\n", SWALLOWS.format(2)),
    ("py", "run()  # noqa\n", "switches off checks with `noqa` at line 1"),
    ("py", "run()  # noqa: E501, S101 because\n", "switches off `E501`, `S101` with `noqa` at line 1"),
    ("py", "run()  # type: ignore[arg-type]\n", "switches off `arg-type` with `type: ignore` at line 1"),
    ("py", "# pylint: disable=a,b,c\nrun()\n", "switches off `a`, `b` and 1 more with `pylint: disable` at line 1"),
    ("py", "run('# noqa')  # We avoid noqa and `# type: ignore`.\n", None),
    ("ts", "// @ts-ignore\nrun()\n", "switches off checks with `@ts-ignore` at line 1"),
    ("js", "// eslint-disable-next-line no-eval -- safe\neval(a)\n", "switches off `no-eval` with `eslint-disable` at line 1"),
    ("js", "/* eslint-disable */\nrun()\n", "switches off checks with `eslint-disable` at line 1"),
    ("go", "package a\nvar a = run() //nolint:errcheck // Safe\n", "switches off `errcheck` with `nolint` at line 2"),
    ("java", '@SuppressWarnings({"unchecked"})\nclass A {}\n', "switches off `unchecked` with `@SuppressWarnings` at line 1"),
    ("rs", '#[allow(clippy::all, reason = "a b")]\nfn f() {}\n', "switches off `clippy::all` with `#[allow]` at line 1"),
    ("cpp", "int a = run(); // NOLINT(cert-err58)\n", "switches off `cert-err58` with `NOLINT` at line 1"),
    ("cs", "#pragma warning disable CS0618\nclass A {}\n", "switches off `CS0618` with `#pragma warning disable` at line 1"),
    ("rb", "run # rubocop:disable Lint/Void\n", "switches off `Lint/Void` with `rubocop:disable` at line 1"),
    ("sh", "# shellcheck disable=SC2086\nrun $a\n", "switches off `SC2086` with `shellcheck disable` at line 1"),
]  # fmt: skip


def list_suppression_reasons(repo):
    """Return the text of each suppression reason in the last commit, by path."""
    reasons = {}
    for chunk in jitrisk.rank(repo.path).plan:
        for text in map(format_reason, chunk.reason_records):
            if text.startswith(("swallows", "switches off")):
                reasons.setdefault(chunk.path, []).append(text)
    return reasons


def test_new_suppression_is_a_reason_in_each_language(repo):
    cases = {f"src/m{index}.{extension}": case for index, (extension, *case) in enumerate(NEW_FILES)}
    repo.commit("Start")
    repo.commit("Add", {path: text for path, (text, _) in cases.items()})
    expected = {path: [reason] for path, (_, reason) in cases.items() if reason}
    for cache_state in ("cold", "warm"):
        assert list_suppression_reasons(repo) == expected, cache_state
    assert not jitrisk.rank(repo.path).notices


def test_only_a_suppression_that_is_new_is_a_reason(repo):
    moved = HANDLER.format("pass") + "    write(path)  # noqa: S101\n" + generate_source(6, "    moved")
    versions = {
        "edited.py": ("run(1)  # noqa: E501\n", "run(2)  # noqa: E501\n"),
        "indented.py": ("walk()  # noqa: E501\n", "if ready:\n    walk()  # noqa: E501\n"),
        "renamed.js": ("try { run() } catch (e) {}\n", "try { run() } catch (error) {}\n"),
        "source.py": (moved + generate_source(9, "a"), generate_source(9, "a")),
        "target.py": (generate_source(9, "b"), generate_source(9, "b") + moved),
        "emptied.py": (
            "try:\n    go()\nexcept Exception:\n    raise\n",
            "try:\n    go()\nexcept Exception:\n    pass\n",
        ),
        "widened.py": ("jump()  # noqa: E501\n", "jump()  # noqa: E501, S101\n"),
    }
    repo.commit("Start", {path: old for path, (old, _) in versions.items()})
    repo.commit("Change", {path: new for path, (_, new) in versions.items()})
    assert list_suppression_reasons(repo) == {
        "emptied.py": [SWALLOWS.format(3)],
        "widened.py": ["switches off `S101` with `noqa` at line 1"],
    }


def test_file_without_a_candidate_in_its_added_lines_is_not_read(repo, monkeypatch):
    monkeypatch.setattr(suppressions, "analyze_with_cache", lambda *_: pytest.fail("a file was read"))
    repo.commit("Start", {"a.py": HANDLER.format("pass")})
    repo.append("a.py", generate_source(3))
    assert list_suppression_reasons(repo) == {}
