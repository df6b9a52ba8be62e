"""One function in each parsed language. `NAME` makes its copies differ.

Each has a conditional block whose last statement is `release`, followed by the statement `record`.
"""

from typing import NamedTuple


class Sample(NamedTuple):
    function: str
    prologue: str = ""
    epilogue: str = ""
    is_class_member: bool = False


def build_braced_function(header, declaration, condition="if (count > 0) {", end=";", result="return count"):
    return f"""{header} {{
    {declaration} = count_NAME(queue) + 1{end}
    prepare_NAME(queue){end}
    {condition}
        write_NAME(queue, count){end}
        release_NAME(queue){end}
    }}
    record_NAME(queue, count){end}
    {result}{end}
}}
"""


def build_member(*arguments):
    function = "".join(f"    {line}\n" for line in build_braced_function(*arguments).splitlines())
    return Sample(function, "class Store {\n", "}\n", is_class_member=True)


def build_keyword_function(header, declaration, condition):
    return f"""{header}
  {declaration} = count_NAME(queue) + 1
  prepare_NAME(queue)
  {condition}
    write_NAME(queue, count)
    release_NAME(queue)
  end
  record_NAME(queue, count)
end
"""


_C = Sample(build_braced_function("static int flush_NAME(struct queue *queue)", "int count"))
_JAVASCRIPT = Sample(build_braced_function("export function flush_NAME(queue)", "const count"))
_TYPESCRIPT = Sample(build_braced_function("export const flush_NAME = (queue: Queue) =>", "const count"))
_SCRIPT_BLOCK = _JAVASCRIPT._replace(prologue="<script>\n", epilogue="</script>\n")
_PYTHON = """def flush_NAME(queue):
    count = count_NAME(queue) + 1
    prepare_NAME(queue)
    if count > 0:
        write_NAME(queue, count)
        release_NAME(queue)
    record_NAME(queue, count)
    return count
"""
_BASH = """flush_NAME() {
  count=$(($(count_NAME "$1") + 1))
  prepare_NAME "$1"
  if [ "$count" -gt 0 ]; then
    write_NAME "$1" "$count"
    release_NAME "$1"
  fi
  record_NAME "$1" "$count"
}
"""
_HCL = """resource "queue" "flush_NAME" {
  count = var.count_NAME + 1
  prepare_NAME = true
  lifecycle {
    write_NAME = true
    release_NAME = true
  }
  record_NAME = false
}
"""

SAMPLES = {
    "c": _C,
    "cpp": _C._replace(prologue="namespace store {\n", epilogue="}\n"),
    "m": _C._replace(prologue='#import "Store.h"\n'),
    "cs": build_member("int flush_NAME(Queue queue)", "var count"),
    "java": build_member("public int flush_NAME(Queue queue)", "int count"),
    "js": _JAVASCRIPT,
    "ts": _TYPESCRIPT,
    "tsx": _TYPESCRIPT,
    "vue": _SCRIPT_BLOCK,
    "svelte": _SCRIPT_BLOCK,
    "go": Sample(
        build_braced_function("func flush_NAME(queue Queue) int", "var count", "if count > 0 {", ""),
        "package store\n",
    ),
    "rs": Sample(build_braced_function("fn flush_NAME(queue: &Queue) -> u32", "let count", "if count > 0 {")),
    "kt": Sample(build_braced_function("fun flush_NAME(queue: Queue): Int", "val count", end="")),
    "swift": Sample(
        build_braced_function("func flush_NAME(queue: Queue) -> Int", "let count", "if count > 0 {", "")
    ),
    "scala": Sample(build_braced_function("def flush_NAME(queue: Queue): Int =", "val count", end="")),
    "zig": Sample(build_braced_function("fn flush_NAME(queue: Queue) u32", "const count")),
    "php": Sample(
        build_braced_function("function flush_NAME(queue)", "count")
        .replace("queue", "$queue")
        .replace("count", "$count"),
        "<?php\n",
    ),
    "py": Sample(_PYTHON),
    "rb": Sample(build_keyword_function("def flush_NAME(queue)", "count", "if count > 0")),
    "lua": Sample(
        build_keyword_function("local function flush_NAME(queue)", "local count", "if count > 0 then")
    ),
    "ex": Sample(
        build_keyword_function("def flush_NAME(queue) do", "count", "if count > 0 do"),
        "defmodule Store do\n",
        "end\n",
    ),
    "sh": Sample(_BASH),
    "tf": Sample(_HCL),
}
