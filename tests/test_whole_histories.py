"""The whole-histories benchmark, which calls internal functions and so must follow their changes."""

import importlib
from pathlib import Path


def test_exit_status_shows_whether_a_commit_raised_an_internal_error(repo, monkeypatch, capsys):
    repo.commit("Add a function", {"a.py": "def get_value():\n    return 1\n"})
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "benchmarks")
    monkeypatch.setattr("sys.argv", ["whole_histories.py", str(repo.path)])
    benchmark = importlib.import_module("whole_histories")
    assert benchmark.main() == 0
    monkeypatch.setattr(benchmark.sarif, "render_sarif", lambda *arguments: 1 / 0)
    assert benchmark.main() == 1
    assert "ZeroDivisionError" in capsys.readouterr().err
