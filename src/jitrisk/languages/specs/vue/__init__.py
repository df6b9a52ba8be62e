"""Vue and Svelte components. Only their script blocks are parsed, so no whole file is proved to be equivalent."""

import re

from jitrisk.languages.spec import Grammar, NameBinding
from jitrisk.languages.specs import ecmascript, html, javascript, tsx, typescript

# A script that is indented or is in a comment belongs to the template. An attribute's value may contain `>`.
_SCRIPT_BLOCK = rb"""(?msx)
    <!-- .*? (?:-->|\Z)
  | ^(?:\xef\xbb\xbf)? <script\b (?P<attributes> (?:[^<>"']++|"[^"]*+"|'[^']*+')*+ ) >
    (?P<code> .*? ) (?:</script\s*>|\Z)
"""
_LANGUAGE_ATTRIBUTE = rb"""\b(?:lang|type)=["']?(?:\w+/)?([\w+-]+)"""
_GRAMMARS = {
    **dict.fromkeys((b"js", b"jsx", b"javascript", b"module"), javascript.GRAMMAR),
    **dict.fromkeys((b"ts", b"typescript"), typescript.GRAMMAR),
    b"tsx": tsx.GRAMMAR,
}
_BLANK_ALL_BUT_NEWLINES = b" " * 10 + b"\n" + b" " * 245


def _extract_script(source: bytes) -> tuple[Grammar, bytes]:
    grammar = javascript.GRAMMAR
    script = bytearray(source.translate(_BLANK_ALL_BUT_NEWLINES))
    for block in re.finditer(_SCRIPT_BLOCK, source):
        if not block["code"]:
            continue
        attribute = re.search(_LANGUAGE_ATTRIBUTE, block["attributes"])
        if block_grammar := _GRAMMARS.get(attribute[1] if attribute else b"js"):
            script[block.start("code") : block.end("code")] = block["code"]
            grammar = block_grammar if grammar is javascript.GRAMMAR else grammar
    return grammar, bytes(script)


LANGUAGE = html.LANGUAGE._replace(
    comment_markers="// /* <!--",
    grammar=typescript.GRAMMAR._replace(query_directories="", extract_script=_extract_script),
    name_binding=NameBinding.LATE,
    declaration_pattern=ecmascript.DECLARATION_PATTERN,
)
