"""Runs jitrisk from the Action's source tree, with its pinned packages in a separate directory.

locate          print that directory, its cache key and the directory of a reviewer's answers, as step outputs
install         install the packages into that directory
install-review  install the SDK for a reviewer's endpoint into another directory, which is not cached
github          run `jitrisk github`
"""

import hashlib
import os
import platform
import subprocess
import sys
import sysconfig
from importlib import import_module
from pathlib import Path

ACTION_DIRECTORY = Path(__file__).resolve().parent
REQUIREMENTS_PATH = ACTION_DIRECTORY / "requirements.txt"
REQUIREMENTS_HASH = hashlib.sha256(REQUIREMENTS_PATH.read_bytes()).hexdigest()[:16]
CACHE_KEY = "-".join(
    [
        "jitrisk",
        sys.implementation.cache_tag,
        sysconfig.get_platform(),
        *platform.libc_ver(),
        REQUIREMENTS_HASH,
    ]
)
PACKAGES_DIRECTORY = Path(os.environ["RUNNER_TEMP"], CACHE_KEY)
REVIEW_PACKAGES_DIRECTORY = Path(os.environ["RUNNER_TEMP"], f"{CACHE_KEY}-review")
ANSWERS_DIRECTORY = Path(os.environ["RUNNER_TEMP"], "jitrisk-answers")
_PRELOADED_MODULES = (
    "git",
    "jinja2",
    "numpy",
    "pygments.lexers",
    "pathspec",
    "requests",
    "tree_sitter",
    "truststore",
    "yaml",
)


def install_requirements(requirements_path: Path, directory: Path) -> None:
    options = ["--quiet", "--no-deps", "--require-hashes", "--only-binary=:all:", "--no-compile", "--upgrade"]
    options += ["--target", str(directory), "-r", str(requirements_path)]
    command = [sys.executable, "-I", "-m", "pip", "install", *options]
    environment = os.environ | {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_ROOT_USER_ACTION": "ignore"}
    if exit_status := subprocess.run(command, cwd=ACTION_DIRECTORY, env=environment).returncode:
        sys.exit(exit_status)


def install_packages() -> None:
    install_requirements(REQUIREMENTS_PATH, PACKAGES_DIRECTORY)
    sys.path_importer_cache.clear()
    os.environ["GIT_PYTHON_REFRESH"] = "quiet"  # If git is missing, the Rank step reports it.
    # Importing verifies the installation, and compiles only the used modules before the directory is cached.
    for name in _PRELOADED_MODULES:
        import_module(name)


sys.path[:0] = [str(ACTION_DIRECTORY.parent / "src"), str(PACKAGES_DIRECTORY), str(REVIEW_PACKAGES_DIRECTORY)]
if sys.argv[1] == "locate":
    print(f"path={PACKAGES_DIRECTORY}\nkey={CACHE_KEY}\nanswers-path={ANSWERS_DIRECTORY}")
elif sys.argv[1] == "install":
    install_packages()
elif sys.argv[1] == "install-review":
    install_requirements(ACTION_DIRECTORY / "requirements-review.txt", REVIEW_PACKAGES_DIRECTORY)
else:
    os.environ["JITRISK_CACHE_DIR"] = str(ANSWERS_DIRECTORY)  # A job caches nothing else.
    import_module("jitrisk.cli.main").main()
