"""Classifies a commit by its message and author: as a bug fix, a bot's commit, or a reformatting."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from jitrisk.exclusion import ExclusionReason
from jitrisk.languages.path_rules import classify_path
from jitrisk.languages.registry import detect_language
from jitrisk.named_tuple import NamedTuple

_MAX_SUBJECT_LENGTH = 300

# The patterns are strings, which `re` compiles on first use, because a run with a warm cache may need none.
# Those without the `i` flag are matched against lower-case text.

# One prefix of a subject's description: `merged pr 7:`, `fix(parser):`, `[ruff]`, `shop-12`, or an emoji.
_PREFIX_PATTERN = (
    r"(?::(?P<emoji>[a-z0-9_]+):|[\[(](?P<tag>[^])]{1,40})[])]"
    r"|(?!revert\b(?![(:]))(?P<type>[^:(\"]{1,30})(?:\((?P<scope>[^)]*)\))?!?:(?!\S)"
    r"|(?:[a-z]+-|[#!])\d+\b|[^\w\"'`]) *"
)
# The gitmoji that indicate a commit's type.
_SHORTCODES_BY_EMOJI = {
    "🐛": "bug",
    "🐞": "bug",
    "🚑": "ambulance",
    "🩹": "adhesive_bandage",
    "⏪": "rewind",
    "✨": "sparkles",
    "📝": "memo",
    "🎨": "art",
    "♻": "recycle",
    "✅": "white_check_mark",
    "🧪": "test_tube",
    "💚": "green_heart",
    "👷": "construction_worker",
    "🚨": "rotating_light",
    "✏": "pencil2",
    "💡": "bulb",
    "⬆": "arrow_up",
    "⬇": "arrow_down",
    "📌": "pushpin",
    "🔖": "bookmark",
}
_FIX_SHORTCODES = frozenset(("bug", "ambulance", "adhesive_bandage", "rewind"))
_NON_FIX_SHORTCODES = frozenset(_SHORTCODES_BY_EMOJI.values()) - _FIX_SHORTCODES
_FEATURE_TYPES = frozenset(("feat", "feature"))
_MAINTENANCE_TYPES = frozenset(
    ["chore", "refactor", "style", "build", "release", "deps", "fixup", "squash", "amend"]
)
_LINTER_NAMES = (
    "lint linter linting mypy pyright ruff flake8 pylint pyupgrade isort black eslint prettier clippy rustfmt gofmt"
    " golangci-lint checkstyle pmd spotbugs rubocop phpstan shellcheck codespell pre-commit pre-commit.ci"
)
# As a type or a scope, these words indicate that the commit does not change production behavior.
_NON_PRODUCTION_SCOPES = frozenset(
    f"{_LINTER_NAMES} doc docs documentation readme changelog test tests ci gha"
    " example examples playground typo typos typing tidy-up clang-tidy cmake autotools configure meson".split()
)

_FIX_WORD_PATTERN = r"(?:bug-?|hot-?)?fix(?:e[sd]|ing)?"
_FIX_KEYWORD_PATTERN = rf"(?<![\w-])(?:{_FIX_WORD_PATTERN}|bugs?|regressions?|revert)\b"
_DEFECT_KEYWORD_PATTERN = (
    r"\b(?:crash(?:e[sd])?|segfaults?|use[- ]after[- ]free|double[- ]free|(?:memory|mem|fd)[- ]?leaks?|deadlocks?"
    r"|cve-\d+|xss)\b"
)
# "Fix" and "bug" in Chinese, Japanese and Korean, and the words that mark a fix as cosmetic ("typo", "docs").
_CJK_FIX_KEYWORDS = ("修复", "修復", "バグ", "不具合", "버그")
_CJK_COSMETIC_KEYWORDS = ("错别字", "錯字", "拼写", "文档", "注释", "誤字", "오타")
_FIXES_TRAILER_PATTERN = (
    r"(?im)^fixes:? +(?:commit )?(?:(?P<commit>[0-9a-f]{7,64}\b)|[\w./-]*#\d|https?://|[a-z]+-\d)"
)
# Keywords that are used in another sense. "Revert" indicates a fix only at the start of the description.
_FALSE_POSITIVE_PATTERN = (
    r"\b(?:an?|the|to|of|with|from|for|use|using|add) fixed\b|\bfixed[- ](?:point|width|size|length)\b"
    r"|\b(?:bug|crash|regression)[- ](?:report|tracker|test)|(?<=\w )revert"
)
# "Fixes #12" also closes feature requests and refactoring tasks, whose descriptions start with these verbs.
_FEATURE_VERB_PATTERN = (
    r"(?:add|introduce|implement|support|integrate|expose|deprecate|refactor|simplif|clarif|convert|rename|document"
    r"|explain|allow|change|replace|export|improve|better|optimi[sz]e|enhance|extend|increase|new|options?|warn)"
    r"(?:s|y|ied|e?d|ing)? (?!(?:a |the )?miss)"
)
_ISSUE_REFERENCE_PATTERN = rf"{_FIX_WORD_PATTERN}:? +(?:#|gh-)\d+"
_VERSION_BUMP_PATTERN = (
    r"(?:bump|upgrade|downgrade|(?:un)?pin)\w* \S+(?: \S+)? (?:from|to) v?\d|bump |update \S+ (?:from|to) v?\d+\."
    r"|(?:update|upgrade) (?:\S+ ){0,3}(?:deps|(?:peer)?dependenc(?:y|ies))(?:$| \(| to | version| \S+ to )"
)
# Words that indicate a cosmetic change anywhere in the subject.
_COSMETIC_KEYWORD_PATTERN = (
    r"\b(?:typos?|(?:mis)?spellings?|grammatical|capitali[sz]ation|punctuation|pep-?8"
    r"|nits|whitespace only|docs|javadocs?|doc ?strings?|documentation"
    r"|readme|type hints?|mypy|pyright|ruff|flake8|pylint|clippy|checkstyle|clang-tidy|findings|fallouts?"
    r"|after review|review feedback|fixes and (?:improvements|clean\w*))\b(?! plugin)|[ `]-w[a-z]{4}"
    r"|\bdoc(?: \(#\d+\))?$|\b(?:doc|lint|style|indent|comment|grammar|test|typing|build|ci|auto) fix"
)
# Words that indicate a cosmetic change only as the object of "fix": "fix the comment in main" is cosmetic,
# but "fix comment parsing" is not.
_COSMETIC_OBJECT_PATTERN = (
    rf"(?:{_LINTER_NAMES.replace(' ', '|')}|grammar|wording|whitespace|indent(?:ation)?|style|formatting|doc|changelog"
    r"|comments?|todos?|copyright|examples?|typing|annotations?|unused \w+|import order|missing includes?"
    r"|(?:compiler?|clang\S*|gcc|build) warnings?|ci|tests?|test ?cases?|builds?|compil(?:e|ation))"
)
# Up to two words may separate "fix" from its object, but no preposition: "fix a hang in tests" is a real fix.
_COSMETIC_FIX_PATTERN = (
    rf"{_FIX_WORD_PATTERN}:? (?:(?!(?:in|on|of|for|with|when|during|by|and) )\S+ ){{0,2}}"
    rf"(?:warnings?(?: \(#\d+\))?$|{_COSMETIC_OBJECT_PATTERN}"
    r"(?:$| {0,2}[^\w ]| (?:in|of|for|on|and|with|without|under|when|that)\b"
    r"| (?:error|warning|issue|failure|violation|link|format|oversight)))"
)
_NON_PRODUCTION_REASONS = frozenset(
    (
        ExclusionReason.TEST,
        ExclusionReason.DOCS,
        ExclusionReason.EXAMPLE,
        ExclusionReason.TRANSLATION,
        ExclusionReason.LOCK_FILE,
    )
)
_TOOLING_PATH_PREFIXES = (
    ".github/",
    ".circleci/",
    ".gitlab-ci",
    ".travis",
    ".azure-pipelines",
    ".pre-commit-config",
    ".readthedocs",
    ".mailmap",
    ".gitignore",
    ".goreleaser",
    "tox.ini",
    "setup.cfg",
    "setup.py",
    "renovate.json",
    "website/",
    "appveyor.yml",
)
_BOT_PATTERN = (
    r"\[bot\]|(?:^|[\s._-])bot(?:$|@)"
    r"|^(?:dependabot|renovate|greenkeeper|pre-commit-ci|github-actions|weblate)\b"
)
_REFORMAT_PATTERN = (
    r"(?i)\b(?:re-?format\w*|re-?indent\w*|formatting|black|prettier|clang-format|rustfmt|gofmt|whitespace)\b"
)


class _ParsedSubject(NamedTuple):
    """A subject line, split into the parts of its prefixes and the description that follows them."""

    types: set[str]
    """Conventional Commits types and bracketed tags."""
    scopes: set[str]
    shortcodes: set[str]
    description: str


def get_subject(message: str) -> str:
    """Return the first line of `message`, truncated to `_MAX_SUBJECT_LENGTH` characters."""
    return message.lstrip()[:_MAX_SUBJECT_LENGTH].partition("\n")[0].rstrip()


def is_fix(
    message: str, pattern: str | None = None, *, paths: Collection[str] = (), is_bot_commit: bool = False
) -> bool:
    """Return whether the commit with `message` fixes production behavior. `paths` are its changed files, if known.

    The user's regular expression `pattern` replaces the built-in rules, and is searched for in the whole message.
    """
    if pattern is not None:
        return bool(re.search(pattern, message, re.IGNORECASE | re.MULTILINE))
    return _is_fix_message(message) and (not paths or _can_change_behavior(paths, is_bot_commit))


def _is_production_path(path: str) -> bool:
    return classify_path(path) not in _NON_PRODUCTION_REASONS and not path.startswith(_TOOLING_PATH_PREFIXES)


def _can_change_behavior(paths: Collection[str], is_bot_commit: bool) -> bool:
    """Return whether a commit that changes `paths` can be a fix of production behavior."""
    if any(detect_language(path).is_program and _is_production_path(path) for path in paths):
        return True
    # Without source code, a commit by a bot or to a lock file is a version update, regardless of its message.
    return (
        not is_bot_commit
        and any(map(_is_production_path, paths))
        and ExclusionReason.LOCK_FILE not in map(classify_path, paths)
    )


def _is_fix_message(message: str) -> bool:
    """Return whether `message` describes a bug fix according to the built-in rules."""
    subject = _normalize_subject(get_subject(message))
    # The substring tests skip the slower regular expressions for most messages.
    trailer = re.search(_FIXES_TRAILER_PATTERN, message) if "\nfixes" in message.lower() else None
    has_fix_emoji = subject.count(":") > 1 and any(f":{name}:" in subject for name in _FIX_SHORTCODES)
    may_have_fix_keyword = any(map(subject.__contains__, ("fix", "bug", "regression", "revert")))
    has_fix_keyword = may_have_fix_keyword and re.search(_FIX_KEYWORD_PATTERN, subject)
    has_defect_keyword = re.search(_DEFECT_KEYWORD_PATTERN, subject)
    if not (trailer or has_fix_emoji or has_fix_keyword or has_defect_keyword):
        return False

    types, scopes, shortcodes, description = _parse_subject(subject)
    if description.startswith("revert") or "revert" in types:
        return _is_revert_of_defect(description.removeprefix("revert").lstrip(' "'), types | scopes)
    if types & (_FEATURE_TYPES | _MAINTENANCE_TYPES) or (types | scopes) & _NON_PRODUCTION_SCOPES:
        return False
    # An emoji is a substitute for a type, so an explicit `fix` type takes precedence over it.
    if shortcodes & _NON_FIX_SHORTCODES and "fix" not in types:
        return False
    subject = re.sub(_FALSE_POSITIVE_PATTERN, "", subject)
    if has_defect_keyword and re.search(_DEFECT_KEYWORD_PATTERN, subject):
        return True
    if re.match(_VERSION_BUMP_PATTERN, description):
        return False
    if re.search(_COSMETIC_KEYWORD_PATTERN, subject) or re.search(_COSMETIC_FIX_PATTERN, subject):
        return False
    if has_fix_emoji or (trailer and trailer["commit"]):
        return True
    if re.match(rf"(?:{_ISSUE_REFERENCE_PATTERN}\W+)?{_FEATURE_VERB_PATTERN}", description):
        return bool(re.search(_FIX_KEYWORD_PATTERN, re.sub(_ISSUE_REFERENCE_PATTERN, "", subject)))
    return bool(trailer or re.search(_FIX_KEYWORD_PATTERN, subject))


def _normalize_subject(subject: str) -> str:
    """Return `subject` in lower case, with ASCII equivalents for gitmoji and for CJK keywords."""
    subject = subject.lower()
    if subject.isascii():
        return subject
    fragments = []
    for character in subject.replace("：", ": "):
        if character in _SHORTCODES_BY_EMOJI:
            fragments.append(f" :{_SHORTCODES_BY_EMOJI[character]}: ")
        elif character >= "\u0e00":
            # Scripts from Thai (U+0E00) onward put no space around a Latin word, so `\b` would not match there.
            fragments.append(f" {character} ")
        else:
            fragments.append(character)
    words = "".join(fragments).split()
    if any(keyword in subject for keyword in _CJK_FIX_KEYWORDS):
        words.append("fix")
    if any(keyword in subject for keyword in _CJK_COSMETIC_KEYWORDS):
        words.append("typo")
    return " ".join(words)


def _parse_subject(subject: str) -> _ParsedSubject:
    types, scopes, shortcodes = set(), set(), set()
    description = subject
    while prefix := re.match(_PREFIX_PATTERN, description):
        name = (prefix["type"] or prefix["tag"] or "").strip()
        if prefix["type"]:
            # Use the last word, as in `shop-12 feat:`, and the first path component, as in `gha/linux:`.
            types |= {name.rpartition(" ")[2], name.partition("/")[0]}
        else:
            # Use the whole tag and its first word, as in `[flake8-bugbear]`.
            types |= {name, re.split("[- ]", name)[0]}
        scopes.add(prefix["scope"] or "")
        shortcodes.add(prefix["emoji"] or "")
        description = description[prefix.end() :]
    if description.startswith(("fixup!", "squash!", "amend!")):
        types.add(description.partition("!")[0])
    return _ParsedSubject(types, scopes, shortcodes, description)


def _is_revert_of_defect(reverted_subject: str, revert_labels: set[str]) -> bool:
    """Return whether reverting `reverted_subject` is a fix: it is, unless that was maintenance or another revert.

    `revert_labels` are the types and scopes of the revert commit itself.
    """
    reverted = _parse_subject(reverted_subject)
    labels = revert_labels | reverted.types | reverted.scopes
    # `refactor` is not listed, because a refactoring that had to be reverted introduced a defect.
    if labels & (_NON_PRODUCTION_SCOPES | {"chore", "style", "release", "deps"}):
        return False
    return not (
        reverted.description.startswith("revert") or re.match(_VERSION_BUMP_PATTERN, reverted.description)
    )


def is_bot(name: str, email: str, patterns: Iterable[str] = ()) -> bool:
    """Return whether `name` or `email` identifies a well-known bot or matches one of the glob `patterns`."""
    return any(
        re.search(_BOT_PATTERN, text.lower()) or matches_any_pattern(text, patterns) for text in (name, email)
    )


def matches_any_pattern(text: str, patterns: Iterable[str]) -> bool:
    """Return whether `text` matches one of the glob `patterns`, ignoring case.

    Brackets match literally, because `[bot]` is common in author names.
    """
    return any(fnmatchcase(text.lower(), pattern.lower().replace("[", "[[]")) for pattern in patterns)


def is_reformatting(subject: str) -> bool:
    """Return whether `subject` mentions reformatting or a code formatter."""
    return bool(re.search(_REFORMAT_PATTERN, subject))
