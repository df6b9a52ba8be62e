"""Recognizes a library in a directory whose name production code can also have, such as a shop's `app/vendor/`.

The rest of the path must show that the file belongs to a library. If it does not, the file is ranked.
"""

import re

_VENDOR_DIRECTORY = r"(?<![^/])(?:vendors?|third[-_]?party|3rd[-_]?party)/"
# In C and C++ these hold copies of libraries. In other languages they often hold a project's own adapters.
_C_LIBRARY = (
    r"(?<![^/])(?:deps|extern|externals?)/[^/]+/(?:.+\.(?:c|cc|cpp|h|hpp)|(?:src|include)/.+\.(?:in|sh))$"
)
_C_EXTENSIONS = (".c", ".cc", ".cpp", ".h", ".hpp")
_ASSET_EXTENSIONS = (".js", ".mjs", ".cjs", ".css", ".scss", ".sass", ".less", ".json", ".map")
_ASSET_DIRECTORIES = frozenset(
    [
        "assets",
        "css",
        "javascripts",
        "js",
        "less",
        "public",
        "sass",
        "scripts",
        "scss",
        "static",
        "styles",
        "stylesheets",
        "webroot",
        "www",
        "wwwroot",
    ]
)
# A `vendor` directory that is directly in one of these, or has one of them, is a feature of the application.
_APPLICATION_DIRECTORIES = frozenset(
    [
        "api",
        "app",
        "apps",
        "components",
        "controllers",
        "domain",
        "dto",
        "entities",
        "features",
        "forms",
        "handlers",
        "hooks",
        "management",
        "migrations",
        "models",
        "modules",
        "pages",
        "routes",
        "screens",
        "serializers",
        "services",
        "store",
        "templates",
        "templatetags",
        "views",
    ]
)
# The path below the `vendor` directory, in the layouts that libraries have.
_LIBRARY_LAYOUT = (
    r"(?:[^/]+/){1,2}(?:src|lib|dist|include)/"  # A package, such as `monolog/monolog/src/`.
    r"|[^/]+\.[a-z]+/|[^/]*[-@.]v?\d+\.\d"  # A Go module's host, or a version number.
    r"|([^/]+)/\1\.(?:[cm]?js|s?css|py|lua)$"  # `select2/select2.js`
    r"|composer/|bundle/|autoload\.php$|modules\.txt$"  # The files of package managers.
    # Libraries that projects often copy.
    r"|(?:attrs?|backbone|bootstrap|certifi|chardet|click|codemirror|colorama|d3|dateutil|idna|jquery|lodash"
    r"|modernizr|moment|packaging|pyparsing|pytz|requests|select2|simplejson|six|tinymce|tomli|underscore"
    r"|urllib3|yaml)[./-]"
)


def is_vendored_library(path: str) -> bool:
    """Return whether `path` is part of a copied library, in a `vendor` or similar directory at any depth."""
    # The substring checks avoid running the regexes for most paths.
    if ("deps/" in path or "extern" in path) and re.search(_C_LIBRARY, path):
        return True
    match = ("vendor" in path or "party/" in path) and re.search(_VENDOR_DIRECTORY, path)
    if not match:
        return False
    parents = path[: match.start()].lower().split("/")[:-1]
    relative_path = path[match.end() :]
    first_component = relative_path.partition("/")[0].lower()
    if first_component in _APPLICATION_DIRECTORIES or "vendor" in relative_path.lower():
        return False
    if parents and parents[-1] in _APPLICATION_DIRECTORIES:
        return False
    if re.match(_LIBRARY_LAYOUT, relative_path):
        return True
    # All of a Dart application is in `lib`. Elsewhere, `lib/vendor` has one directory for each library.
    is_below_lib = parents[-1:] in (["lib"], ["libs"]) and not path.endswith(".dart")
    if "/" in relative_path and (is_below_lib or path.endswith(_C_EXTENSIONS)):
        return True
    return path.endswith(_ASSET_EXTENSIONS) and not _ASSET_DIRECTORIES.isdisjoint(parents[-2:])
