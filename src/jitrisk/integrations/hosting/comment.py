"""jitrisk's single summary comment on a pull request, identified by a hidden marker and its author."""

import re

from jitrisk.git.patch_versions import PatchVersion
from jitrisk.integrations.hosting.host import PostedComment, PullRequestClient
from jitrisk.integrations.hosting.http import create_idempotently
from jitrisk.named_tuple import NamedTuple

# A stored format: `<!-- jitrisk:KIND vN key=value ... -->` on the first line. Every release must
# recognize the markers of every other release, so the parser accepts any N and ignores unknown keys.
_MARKER_PATTERN = re.compile(r"<!-- jitrisk:(\w+) v\d+((?: \w+=\S+)*) -->")
_VERSION_PATTERN = re.compile(r"([0-9a-f]{40,64})\.\.([0-9a-f]{40,64})")
_MAX_MARKER_LENGTH = 500


def format_marker(kind: str, **fields: str) -> str:
    formatted_fields = "".join(f" {key}={value}" for key, value in fields.items())
    return f"<!-- jitrisk:{kind} v1{formatted_fields} -->\n"


def parse_marker(body: str, kind: str) -> dict[str, str] | None:
    """Return the fields of the marker at the start of `body`, or None if there is no marker of this `kind`."""
    match = _MARKER_PATTERN.match(body)
    if not match or match[1] != kind:
        return None
    return dict(field.split("=", 1) for field in match[2].split())


class StoredVersions(NamedTuple):
    """The versions of the pull request that the comment's marker stores for later runs."""

    approved: PatchVersion | None = None
    """The version at which the reviewed label was added."""
    latest: PatchVersion | None = None
    """The version that the comment describes."""
    previous: PatchVersion | None = None
    """The version that the comment compares `latest` with."""

    @classmethod
    def from_marker_fields(cls, fields: dict[str, str]) -> StoredVersions:
        def parse_version(key: str) -> PatchVersion | None:
            match = _VERSION_PATTERN.fullmatch(fields.get(key, ""))
            return PatchVersion(*match.groups()) if match else None

        return cls(parse_version("reviewed"), parse_version("head"), parse_version("before"))

    def to_marker_fields(self) -> dict[str, str]:
        versions = {"reviewed": self.approved, "head": self.latest, "before": self.previous}
        return {key: f"{version.base}..{version.head}" for key, version in versions.items() if version}


class SummaryComment:
    """The summary comment, which need not exist yet. The constructor fetches all comments to find it."""

    def __init__(self, client: PullRequestClient) -> None:
        self._client = client
        self._initial_comments = list(client.iter_comments())
        self._jitrisk_comments = list(filter(self._is_posted_by_jitrisk, self._initial_comments))
        self.exists = bool(self._jitrisk_comments)
        self.max_text_length = client.max_comment_length - _MAX_MARKER_LENGTH

    @property
    def stored_versions(self) -> StoredVersions:
        """The versions that an earlier run passed to `write_text`."""
        fields = parse_marker(self._jitrisk_comments[0].body, "comment") if self.exists else None
        return StoredVersions.from_marker_fields(fields or {})

    def write_text(self, text: str, versions: StoredVersions) -> None:
        """Post the comment, or update it if it differs. Delete duplicates that concurrent runs have posted."""
        fields = versions.to_marker_fields()
        if self.exists:
            comment, *duplicates = self._jitrisk_comments
        else:
            comment, duplicates = self._post_comment(format_marker("comment", **fields) + text), []
        if comment.author_is_app:
            fields = {"by": comment.author, **fields}
        body = format_marker("comment", **fields) + text
        if comment.body.replace("\r\n", "\n").strip() != body.strip():
            self._client.update_comment(comment.id, body)
        for duplicate in duplicates:
            self._client.delete_comment(duplicate.id)

    def _is_posted_by_jitrisk(self, comment: PostedComment) -> bool:
        """Check the author of `comment` as well as its marker, because anyone can paste a marker."""
        fields = parse_marker(comment.body, "comment")
        if fields is None:
            return False
        if comment.author_is_app:
            # An app's login is known only from the response to its POST, so `write_text` stores it in `by`.
            return fields.get("by") == comment.author
        return self._client.is_authenticated_user(comment.author)

    def _post_comment(self, body: str) -> PostedComment:
        def find_created_comment() -> PostedComment | None:
            for comment in self._client.iter_comments():
                if comment not in self._initial_comments and comment.body.strip() == body.strip():
                    return comment
            return None

        return create_idempotently(lambda: self._client.post_comment(body), find_created_comment)
