"""Detects hooks directories that jitrisk must not modify, and provides the snippet to add manually."""

import os
import re
from pathlib import Path

from jitrisk.git.hooks import HooksDirectory, is_ignored
from jitrisk.git.repo import Repo
from jitrisk.integrations.hook import script
from jitrisk.named_tuple import NamedTuple

# It has no single quotes, because .pre-commit-hooks.yaml passes a copy to `sh -c '...'`.
SHELL_SNIPPET = r"""jitrisk hook run --gate-status 10 "$@" || {
  test $? != 10 || exit 1
  # jitrisk is missing or has crashed. That stops the push only if a gate is set, here or on a remote.
  if test "${JITRISK_SKIP:-0}" = 0 && {
    git for-each-ref --format="%(refname):.jitrisk.yml%0a%(refname):.jitrisk.yaml" refs/remotes |
      git cat-file --batch
    cat .jitrisk.y*ml
  } 2>/dev/null | LC_ALL=C tr -d "\000\200-\377" | grep -i "^fail.on *:" |
    grep -qivE "^[^#]*:[^a-z#]*(never|off|false|no|none)([^a-z]|$)"; then
    echo "jitrisk: cannot run, and fail_on is set. Install it, or run: JITRISK_SKIP=1 git push" >&2
    exit 1
  fi
}"""
# lefthook skips an entry of `commands` if the checked-out branch has no files to push. It always runs a script.
LEFTHOOK_CONFIG_SNIPPET = """\
pre-push:
  scripts:
    jitrisk.sh:
      runner: sh
      use_stdin: true"""
LEFTHOOK_SNIPPET = f"""\
# lefthook.yml
{LEFTHOOK_CONFIG_SNIPPET}

# .lefthook/pre-push/jitrisk.sh
{SHELL_SNIPPET}"""

# pre-commit runs a hook with this name first, with all of git's input. It renames an existing hook to it.
_PRE_COMMIT_LEGACY_HOOK_NAME = "pre-push.legacy"
_SHELL_SHEBANG_PATTERN = r"#! *\S*/(?:env +)?(?:ba|da)?sh(?: +-\w+)* *\r?\n"
# `dirname $0` and `${0%/*}` give the script's directory, which renaming the script does not change.
_SCRIPT_DIRECTORY_PATTERN = r"""dirname +(?:-- +)?"?\$(?:0|\{0\})"?|\$\{0%/\*\}"""
# Constructs through which a shell script may depend on its own file name: reading the name, running code from
# another source (which may read it), or opening a file called `pre-push` (which would now be jitrisk's script).
_NAME_DEPENDENCY_PATTERN = (
    r"\$\{?[#!]?[0_$](?!\w)|\$\{!|BASH_|/proc/|hooks/pre-push(?![.'\w-])|\)\W?/pre-push(?![.\w-])"
    r"|(?<![\w./-])(?:source|eval|caller|ps|trap +\W?\$)(?![\w./-])"
    r"|(?:^|[;&|({!)]|\b(?:then|do|else|if|elif|while|until|command|builtin))\s*\\?\.\s"
)


class ManualSetup(NamedTuple):
    """The parts of the message "not installed, because {reason}. Add the above {location}.", and its snippet."""

    reason: str
    location: str
    snippet: str
    should_restore_previous_hook: bool = False
    """Whether an installed jitrisk script must be removed, to restore the hook that it renamed."""


def get_manual_setup(repo: Repo, directory: HooksDirectory) -> ManualSetup | None:
    """Return manual setup instructions if jitrisk must not modify `directory`, and otherwise None."""
    path = directory.path
    hook = get_installation_path(path)
    if path.name == "_" and any((path / name).exists() for name in ("h", "husky.sh")):
        return ManualSetup("husky manages the hooks here", f"to {path.parent / 'pre-push'}", SHELL_SNIPPET)
    text_by_hook_name = {file.name: script.read_script(file) for file in path.glob("*") if not file.suffix}
    if any("call_lefthook" in text for text in text_by_hook_name.values()):
        location = "to the two files that it names, then run `lefthook install`"
        return ManualSetup("lefthook manages the hooks here", location, LEFTHOOK_SNIPPET)

    if not path.is_relative_to(repo.common_dir):
        location = f"to the executable sh script {hook}"
        if repo.root and path.is_relative_to(repo.root):
            if not is_ignored(repo, hook):
                return ManualSetup("the hooks are part of the work tree", location, SHELL_SNIPPET)
        elif text_by_hook_name or not directory.is_configured_locally:
            return ManualSetup("other repositories may share these hooks", location, SHELL_SNIPPET)

    # Check the renamed hook too: an earlier release may have renamed one that depends on its name.
    if not (_is_safe_to_rename(hook) and _is_safe_to_rename(path / script.PREVIOUS_HOOK_NAME)):
        reason = "the existing hook may depend on its own file name, so renaming it could disable it"
        location = f"to {hook}, or to a sh script that it runs"
        return ManualSetup(reason, location, SHELL_SNIPPET, should_restore_previous_hook=True)
    return None


def _is_safe_to_rename(hook: Path) -> bool:
    """Return whether `hook` certainly behaves the same under another name. Only shell scripts are analyzed."""
    text = script.read_script(hook)
    if not os.access(hook, os.X_OK) or not text or script.get_format_version(text):
        return True
    if not re.match(_SHELL_SHEBANG_PATTERN, text):
        return False
    code = re.sub(r"(?m)^[ \t]*#.*", "", text)
    code = re.sub(_SCRIPT_DIRECTORY_PATTERN, "", code)
    return not re.search(_NAME_DEPENDENCY_PATTERN, code, re.MULTILINE)


def get_installation_path(directory: Path) -> Path:
    """Return the path in `directory` at which to install jitrisk's script."""
    hook = directory / "pre-push"
    is_pre_commit_hook = "File generated by pre-commit" in script.read_script(hook)
    return directory / _PRE_COMMIT_LEGACY_HOOK_NAME if is_pre_commit_hook else hook


def find_installed_hook(directory: Path) -> Path | None:
    """Return the path of jitrisk's script in `directory`, or None if it is not installed."""
    candidates = (directory / "pre-push", directory / _PRE_COMMIT_LEGACY_HOOK_NAME)
    return next((path for path in candidates if script.get_format_version(script.read_script(path))), None)
