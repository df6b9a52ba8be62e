"""Budgets for the work of ranking a new commit. Unlike times, these counts do not depend on the machine."""

import json

MAX_GIT_PROCESSES = 15
# Up to three threads may need a `cat-file` process of the same kind at once.
MAX_CAT_FILE_PROCESSES = 7
MAX_JITRISK_MODULES = 150
MAX_OTHER_MODULES = 150
_RECORDER_SOURCE = """import atexit, json, sys
commands = []
sys.addaudithook(lambda event, args: event == "subprocess.Popen" and commands.append(args[1]))
def save():
    with open({path!r}, "w") as file:
        json.dump([commands, list(sys.modules)], file)
atexit.register(save)
"""


def test_new_commit_on_a_warm_cache_stays_within_the_budgets(repo_with_history, tmp_path):
    repo = repo_with_history
    repo.commit("Shrink the window", {".jitrisk.yml": "window: 100\n"})
    repo.append("src/m1.py", "first = 1\n")
    while repo.run_git("rev-parse", "HEAD").endswith("0"):  # A checkpoint as the base would need a new model.
        repo.append("src/m1.py", "again = 1\n")
    repo.run_jitrisk("HEAD")
    repo.append("src/m2.py", "second = 2\n")
    record_path = tmp_path / "record.json"
    (tmp_path / "sitecustomize.py").write_text(_RECORDER_SOURCE.format(path=str(record_path)))

    assert "src/m2.py" in repo.run_jitrisk("HEAD", env={"PYTHONPATH": str(tmp_path)}).stdout

    commands, modules = json.loads(record_path.read_text())
    packages = [module.partition(".")[0] for module in modules]
    assert not {"numpy", "pandas", "git", "requests", "rich", "pygments", "sqlglot"} & set(packages)
    cat_file_count = sum("cat-file" in command for command in commands)
    assert cat_file_count <= MAX_CAT_FILE_PROCESSES
    assert len(commands) - cat_file_count <= MAX_GIT_PROCESSES
    assert packages.count("jitrisk") <= MAX_JITRISK_MODULES
    assert len(packages) - packages.count("jitrisk") <= MAX_OTHER_MODULES
