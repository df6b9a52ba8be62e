"""Masks images and data that are embedded in code. Reviewers do not read them, so they must not count as logic."""

import re
import string

_MIN_BLOB_BYTES = 60
_BASE64_ALPHABET = (string.ascii_letters + string.digits + "+/").encode()
_BASE64_TO_W = bytes.maketrans(_BASE64_ALPHABET, b"w" * len(_BASE64_ALPHABET))
# Base64 or hex, including the quotes and operators that concatenate its lines.
_ENCODED_BLOB = rb"(?:[A-Za-z0-9+/]{%d,}+=*+(?:\\n|[\s\"'\\+,])*+)++" % _MIN_BLOB_BYTES
_NUMBER = rb"(?:0x[0-9a-fA-F]++|\d[\d.]*+(?:e-?\d+)?)[uUlLf]{0,3}+"
# At least 16 consecutive numbers: a lookup table, the coordinates of a shape, or escaped bytes.
_NUMBER_SEQUENCE = rb"(?<![\w.])(?:%s[\s,{}\[\]()+-]++){16,}+|(?:\\x[0-9a-fA-F]{2}[\s\"'b]*+){16,}+" % _NUMBER
# An event handler or a templated attribute is code, so an element that has one is not masked.
_STATIC_ATTRIBUTE = rb"""(?!on|v-|x-|ng-)[a-z][\w:-]*+=(?:"[^"{<]*+"|'[^'{<]*+')"""
_SVG_ELEMENT = (
    rb"</?(?:svg|g|path|circle|ellipse|rect|line|poly(?:gon|line)|defs|use|stop|mask|filter|pattern|clipPath"
    rb"|(?:linear|radial)Gradient|fe[A-Z]\w+)(?:\s++%s)*+\s*+(?:/?>|\Z)"
    # A hunk may begin in the middle of an element.
    rb"""|\b(?:d|points|transform)="[^"{<]*+"(?:\s++%s)*+"""
) % (_STATIC_ATTRIBUTE, _STATIC_ATTRIBUTE)
_SVG_MARKERS = (b"<svg", b"<path", b"<g ", b"<stop", b"<circle", b"<rect", b"<poly", b' d="', b'\td="')


def mask_inline_data(code: bytes) -> bytes:
    """Return `code` with each SVG element, encoded blob and number sequence replaced by the word `data`."""
    # This runs for every hunk of the window, so each regex is guarded by a cheaper precheck.
    if len(code) < _MIN_BLOB_BYTES:
        return code
    if b'="' in code and any(marker in code for marker in _SVG_MARKERS):
        code = re.sub(_SVG_ELEMENT, b" data ", code)
    if b"w" * _MIN_BLOB_BYTES in code.translate(_BASE64_TO_W):
        code = re.sub(_ENCODED_BLOB, b" data ", code)
    digit_count = len(code) - len(code.translate(None, b"0123456789"))
    if digit_count > max(16, len(code) // 20):
        code = re.sub(_NUMBER_SEQUENCE, b" data ", code)
    return code
