"""`find_enclosing_functions`: qualified names, line ranges and resource limits."""

import subprocess
import sys

import pytest

from jitrisk.languages.functions import find_enclosing_functions
from jitrisk.languages.parser import MAX_SOURCE_BYTES

# The path, the source, and the name, first line and last line of the function that contains `HERE`.
CASES = [
    ("a.py", "class A:\n  @d\n  def f(s):\n    HERE\n  def g(s): pass\n", ("A.f", 2, 4)),
    ("a.py", "@d(HERE)\ndef f():\n  pass\n", ("f", 1, 3)),
    ("a.py", "def f():\n  def g():\n    HERE\n  return g\n", ("f.g", 2, 3)),
    ("A.java", "class A {\n class B {\n  B() {\n   HERE();\n  }\n }\n}\n", ("A.B.B", 3, 5)),
    ("a.js", "const f = () => {\n  a.map(b => {\n    HERE\n  })\n}\n", ("f", 1, 5)),
    ("a.js", "A.prototype.f = function () {\n  HERE\n}\n", ("A.prototype.f", 1, 3)),
    ("a.ts", "export class A<T> {\n  f = (a: T) => {\n    HERE\n  }\n}\n", ("A.f", 2, 4)),
    ("a.tsx", "function App() {\n  return <p>HERE</p>\n}\n", ("App", 1, 3)),
    ("a.go", "package p\nfunc (q *Queue[T]) Push() {\n\tHERE()\n}\n", ("Queue.Push", 2, 4)),
    ("a.rs", "impl<T> Drop for Tx<T> {\n  fn drop(&mut self) {\n    HERE\n  }\n}\n", ("Tx::drop", 2, 4)),
    ("a.rs", "cfg_rt! {\n  impl A {\n    fn f() {\n      HERE\n    }\n  }\n}\n", ("A::f", 3, 5)),
    ("a.c", "static char *f(int a)\n{\n  each(a, b) {\n    HERE;\n  }\n}\n", ("f", 1, 6)),
    (
        "a.c",
        "void f() {\n#if A\n if(a) {\n#else\n if(b) {\n#endif\n }\n}\nvoid g() {\n HERE;\n}\n",
        ("g", 9, 11),
    ),
    ("a.c", "#if A\nvoid f() {}\n#else\nvoid g() {\n HERE;\n}\n#endif\n", ("g", 4, 6)),
    ("a.c", "void f()\n{\n}\n\nvoid g()\n{\n HERE;\n}\n\nvoid h()\n{\n}\n", ("g", 5, 8)),
    ("a.h", "class A {\n};\nvoid f() {\n}\n\nvoid A::g() {\n HERE;\n}\n", ("A::g", 6, 8)),
    ("a.c", "static void PRINTF_FORMAT(2, 3)\nf(int a, ...)\n{\n HERE;\n}\n", ("f", 1, 5)),
    ("a.cpp", "namespace n {\nint &A::f() const {\n  HERE;\n}\n}\n", ("A::f", 2, 4)),
    ("a.h", "class A {\n  ~A() {\n    HERE;\n  }\n};\n", ("A::~A", 2, 4)),
    ("a.tsx", "export const A = memo(forwardRef((a) => {\n  HERE\n}))\n", ("A", 1, 3)),
    ("a.ts", "const f = (async () => {\n  HERE\n}) satisfies F\n", ("f", 1, 3)),
    ("a.js", "function A() {\n  const f = React.useCallback(() => {\n    HERE\n  })\n}\n", ("A.f", 2, 4)),
    ("a.js", "function f() {\n  const sizes = files.map(a => {\n    HERE\n  })\n}\n", ("f", 1, 5)),
    ("a.js", "function f() {\n  const [a, b] = useState(() => {\n    HERE\n  })\n}\n", ("f", 1, 5)),
    ("a.js", "const A = class {\n  f = debounce(function () {\n    HERE\n  })\n}\n", ("A.f", 2, 4)),
    ("a.go", "package p\nvar f = http.HandlerFunc(func() {\n\tHERE()\n})\n", ("f", 2, 4)),
    ("a.go", "package p\nvar c = &C{\n\tRun: func() {\n\t\tHERE()\n\t},\n}\n", ("Run", 3, 5)),
    ("a.py", "f = cache(lambda: (\n  HERE\n))\n", ("f", 1, 3)),
    ("a.rs", "static A: Lazy<B> = Lazy::new(|| {\n  HERE\n});\n", ("A", 1, 3)),
    ("A.java", "class A {\n R f = () -> {\n  HERE();\n };\n}\n", ("A.f", 2, 4)),
    ("a.cs", "class A {\n F f = () => {\n  HERE();\n };\n}\n", ("A.f", 2, 4)),
    ("a.cpp", "auto f = [](int a) {\n  HERE;\n};\n", ("f", 1, 3)),
    ("a.php", "<?php\n$f = function () {\n  HERE();\n};\n", ("$f", 2, 4)),
    ("a.rb", "F = lambda do\n  HERE\nend\n", ("F", 1, 3)),
    ("a.hpp", "class API A : public B {\n  int f() {\n    HERE;\n  }\n};\n", ("A::f", 2, 4)),
    ("a.hpp", "struct __declspec(dllexport) A final\n{\n  int f() {\n    HERE;\n  }\n};\n", ("A::f", 3, 5)),
    ("a.hpp", "class IO final {\n  int f() {\n    HERE;\n  }\n};\n", ("IO::f", 2, 4)),
    (
        "a.h",
        "class Q_EXPORT A {\n  Q_OBJECT\npublic slots:\n  void f() {\n    HERE;\n  }\n};\n",
        ("A::f", 4, 6),
    ),
    (
        "a.h",
        "UCLASS()\nclass GAME_API A {\n  GENERATED_BODY()\n  void f() {\n    HERE;\n  }\n};\n",
        ("A::f", 4, 6),
    ),
    ("a.cs", "namespace N;\nclass A {\n  int F() {\n    HERE();\n  }\n}\n", ("A.F", 3, 5)),
    ("a.rb", "module M\n  class A\n    def self.f\n      HERE\n    end\n  end\nend\n", ("M.A.f", 3, 5)),
    ("a.php", "<?php\nclass A {\n  function f() {\n    HERE();\n  }\n}\n", ("A::f", 3, 5)),
    (
        "a.sh",
        "f() {\n case $a in\n  b) c ;;\n  --*' '*) d 'e f' ;;\n esac\n}\ng() {\n HERE\n}\n",
        ("g", 7, 9),
    ),
    (
        "a.m",
        "#import <a.h>\nNS_ASSUME_NONNULL_BEGIN\n@implementation A\n- (void)f {\n#if B\n if (b) {\n#else\n if (c) {\n"
        "#endif\n HERE;\n }\n}\n@end\n",
        ("A.f", 4, 12),
    ),
    ("a.sh", 'f() {\n a="$(for b in c; do\n  d\n done)"\n}\ng() {\n HERE\n}\n', ("g", 6, 8)),
]


@pytest.mark.parametrize(("path", "source", "expected"), CASES)
def test_innermost_function_has_its_qualified_name_and_line_range(path, source, expected):
    line = source[: source.index("HERE")].count("\n") + 1
    assert find_enclosing_functions(path, source.encode(), [line])[-1] == expected


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.rb", "validates :a, if: -> { b }"),
        ("a.rb", "before_save :a, :unless => proc { b }"),
        ("a.rb", "validates :a, length: { maximum: lambda { b } }"),
        ("a.py", "a.sort(key=lambda b: b)"),
        ("a.kt", "val a = listOf(B(c).d(predicate = { e }), 1).size"),
        ("a.scala", "f(predicate = a => a)"),
        ("a.swift", "f(where: { a })"),
    ],
)
def test_lambda_is_not_named_after_its_keyword_argument(path, source):
    assert find_enclosing_functions(path, source.encode() + b"\n", [1]) == []


def test_only_functions_containing_a_requested_line_are_returned():
    source = b"def f(): pass\nA = 1\ndef g(): pass\ndef h(): pass\n"
    assert [function.name for function in find_enclosing_functions("a.py", source, [4, 2, 1])] == ["f", "h"]


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.jl", b"function f() end"),
        ("py", b"def f(): pass"),
        ("a.py", b"def f(): pass" + b" " * MAX_SOURCE_BYTES),
    ],
    ids=["no grammar", "no extension", "too large"],
)
def test_unparsable_file_has_no_functions(path, source):
    assert find_enclosing_functions(path, source, [1]) == []


def test_exceeding_the_progress_limit_cancels_only_that_parse():
    function = b"void f() {}\n"
    assert find_enclosing_functions("a.c", function + b"int a[] = {" + b"1," * 500_000 + b"};", [1]) == []
    assert find_enclosing_functions("a.c", function + b"// note\n" * 20_000, [1]) == [("f", 1, 1)]


def test_unclosed_comments_exceed_the_read_limit():
    method = b"class A { void f() {} }\n"
    assert find_enclosing_functions("A.java", method + b"/* " * 10_000, [1]) == []
    assert find_enclosing_functions("A.java", method + "/* é */".encode() * 10_000, [1]) == [("A.f", 1, 1)]


def test_deep_nesting_does_not_exceed_the_recursion_limit():
    source = b"def f():\n  return " + b"(" * 5000 + b"1" + b")" * 5000
    assert find_enclosing_functions("a.py", source, [2]) == [("f", 1, 2)]


def test_only_the_required_grammar_is_imported():
    script = """
import sys
from jitrisk.languages.functions import find_enclosing_functions
for path in "a.txt", "a.go":
    find_enclosing_functions(path, b"package p", [1])
    print(sorted(name for name in sys.modules if name.startswith("tree_sitter") and "." not in name))
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.splitlines() == ["[]", "['tree_sitter', 'tree_sitter_go']"]
