"""Tests of measuring a C file one segment at a time."""

from hypothesis import given
from hypothesis import strategies as st

from jitrisk.features.code_metrics.count import measure_file
from jitrisk.features.code_metrics.incremental import measure_c_file

C_SNIPPETS = [
    "int f(int a, int b)\n{\n  if (a && b)\n    return g(a);\n  return h();\n}\n\n",
    "static void g(void)\n{\n  while (k('{', \"}\"))\n    f(1, 2);\n}\n\n",
    "void h(int a)\n{\nif (a) {\nk();\n}\n\nfor (;;) {\n}\n\n}\n\n",
    "struct s {\n  int a;\n  char *b;\n};\n\n",
    "typedef struct {\n  int a;\n} t;\n\n",
    "/*\nint old(void)\n{\n}\n\n*/\n",
    "// don't /* {\n",
    "#define OPEN {\n",
]
C_SOURCES = st.recursive(
    st.lists(st.sampled_from(C_SNIPPETS), max_size=4).map("".join),
    lambda inner: st.builds("#ifdef A\n{}#else\n{}#endif\n{}".format, inner, inner, inner),
    max_leaves=6,
)


@given(C_SOURCES, st.sampled_from(["\n", "\r\n"]))
def test_valid_code_has_same_metrics_as_when_parsed_whole(text, line_ending):
    source = text.replace("\n", line_ending).encode()
    assert measure_c_file(source) == measure_file("a.c", source)


def test_functions_after_block_opened_in_both_if_branches_are_counted():
    function = "void e(void)\n{\n#if A\n  if (a) {\n#else\n  if (b) {\n#endif\n    k();\n  }\n}\n\n"
    alone = measure_c_file(function.encode()).values
    with_later_functions = measure_c_file((function + C_SNIPPETS[0] * 3).encode()).values
    assert (with_later_functions["NLM"] - alone["NLM"], with_later_functions["NUMPAR"] - alone["NUMPAR"]) == (
        3,
        6,
    )


def test_binary_file_is_not_measured():
    assert measure_c_file(C_SNIPPETS[0].encode() + b"\0") is None
