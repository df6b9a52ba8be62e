"""Renders page templates. A page consists of NAME.html, which extends base.html, NAME.css and its scripts."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from jitrisk.text import escape_control_characters, format_count

_TEMPLATE_DIRECTORY = Path(__file__).parent
_ENVIRONMENT = Environment(
    loader=FileSystemLoader(_TEMPLATE_DIRECTORY),
    autoescape=True,
    finalize=lambda value: escape_control_characters(value) if type(value) is str else value,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def render_page(name: str, title: str, *, scripts: Sequence[str], **context: object) -> str:
    """Return the page `name`, to be encoded as UTF-8. Strings in `context` are escaped unless they are `Markup`.

    `scripts` are file names. The files are joined into one script, and so share their top-level names.
    """
    script = Markup("\n").join(map(_read_asset, scripts))
    return _ENVIRONMENT.get_template(f"{name}.html").render(
        title=title,
        format_count=format_count,
        style=_read_asset("base.css") + _read_asset(f"{name}.css"),
        script=script,
        # The Content Security Policy allows only the script with this digest, so an escaping bug cannot run code.
        script_digest=Markup(b64encode(sha256(script.encode()).digest()).decode()),
        **context,
    )


def _read_asset(name: str) -> Markup:
    return Markup((_TEMPLATE_DIRECTORY / name).read_text(encoding="utf-8"))
