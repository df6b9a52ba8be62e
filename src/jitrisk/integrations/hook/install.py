"""Installs and uninstalls the hook script, preserving any existing pre-push hook."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

from jitrisk.errors import JitriskError
from jitrisk.integrations.hook import script
from jitrisk.integrations.hook.managers import find_installed_hook, get_installation_path
from jitrisk.integrations.hook.script import PREVIOUS_HOOK_NAME
from jitrisk.text import encode

_EXECUTABLE_SUFFIX = sysconfig.get_config_var("EXE") or ""


def install_hook(directory: Path, *, is_shared: bool = False) -> str:
    """Install or update the hook in `directory`, and return a message for the user.

    If `is_shared`, a manually copied script is left unchanged, since this user's path is wrong for others.
    """
    template = script.load_template()
    if installed_hook := find_installed_hook(directory):
        return _update_hook(installed_hook, template, is_shared)
    if directory.exists() and not directory.is_dir():
        raise JitriskError(f"hooks are disabled: core.hooksPath is {directory}. Unset it, and install again.")

    hook = get_installation_path(directory)
    previous_hook = directory / PREVIOUS_HOOK_NAME
    hook_exists = os.path.lexists(hook)
    both_exist = hook_exists and os.path.lexists(previous_hook)
    if both_exist and script.read_script(previous_hook) != script.read_script(hook):
        raise JitriskError(
            f"{previous_hook} is left from an earlier install. Merge it into {hook.name}, or remove it."
        )
    temp_path = _write_temp_script(directory, script.set_program_path(template, find_program_path()))
    if hook_exists:
        os.replace(hook, previous_hook)
    os.replace(temp_path, hook)
    message = f"Installed the hook: {hook}"
    if os.access(previous_hook, os.X_OK):
        message += f"\nThe hook that was there runs first, as {PREVIOUS_HOOK_NAME}."
    return message


def _update_hook(hook: Path, template: str, is_shared: bool) -> str:
    """Replace `hook` with `template`. If it was edited or has a newer format, update only its program path."""
    current_text = script.read_script(hook)
    is_newer = (script.get_format_version(current_text) or 0) > (script.get_format_version(template) or 0)
    source_text = current_text if script.is_edited(current_text) or is_newer else template
    new_text = script.set_program_path(source_text, find_program_path())
    is_manual_copy = current_text == script.set_program_path(current_text, "")
    is_up_to_date = new_text == current_text and os.access(hook, os.X_OK)
    if is_up_to_date or (is_shared and is_manual_copy):
        return f"The hook is already installed: {hook}"
    os.replace(_write_temp_script(hook.parent, new_text), hook)
    return f"Updated the hook: {hook}"


def uninstall_hook(directory: Path) -> str:
    """Remove the hook from `directory`, restore the previous hook, and return a message for the user."""
    hook = find_installed_hook(directory)
    if not hook:
        return f"No jitrisk hook is installed in {directory}"
    message = f"Removed the hook: {hook}"
    text = script.read_script(hook)
    if script.is_edited(text):
        backup = directory / f"pre-push.edited-{script.compute_checksum(text)}"
        shutil.copy(hook, backup)
        message += f"\nIt had been edited, so a copy is kept as {backup.name}."
    previous_hook = directory / PREVIOUS_HOOK_NAME
    if os.path.lexists(previous_hook):
        os.replace(previous_hook, hook)
        return message + "\nThe hook that was there before is back."
    hook.unlink()
    return message


def _write_temp_script(directory: Path, text: str) -> Path:
    """Write `text` to an executable temporary file in `directory`, and return its path.

    The caller renames it atomically, so that a concurrent push never runs a partly written script.
    """
    directory.mkdir(parents=True, exist_ok=True)
    temp_path = directory / f"pre-push.draft-{os.getpid()}"
    temp_path.write_bytes(encode(text))
    temp_path.chmod(0o755)
    return temp_path


def find_program_path() -> str:
    """Return the absolute path of the running `jitrisk` executable, or "" if it is not found.

    Symlinks are not resolved, because an upgrade keeps them but may remove their targets.
    """
    main_directory = os.path.dirname(getattr(sys.modules["__main__"], "__file__", ""))
    for directory in (main_directory, sysconfig.get_path("scripts"), os.path.dirname(sys.argv[0])):
        candidate = os.path.join(directory, "jitrisk" + _EXECUTABLE_SUFFIX)
        if os.path.isabs(directory) and (program_path := shutil.which(candidate)):
            return Path(program_path).as_posix()
    return ""
