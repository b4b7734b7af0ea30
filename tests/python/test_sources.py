"""Rules for the sources that only a compiler which the tests do not have would enforce."""

import re

from helpers import ROOT


def sources(*patterns):
    folders = ("src", "cli", "python/src", "include")
    return [path for name in folders for each in patterns for path in (ROOT / name).rglob(each)]


def breaks_in_unrolled_loops(text):
    """AMD's compiler spills the registers of such a loop, but not of one with `continue`."""
    text = re.sub(r"//.*", "", text)
    loop = r"(FOR_EACH \(|UNROLLED[\s\\]*for \(|for \(|while \(|switch \()"
    blocks, pending, count = [], None, 0
    for match in re.finditer(rf"{loop}|[{{}}]|;[ \\]*$|\bbreak\b", text, re.MULTILINE):
        token = match[0]
        if match[1]:
            pending = token.startswith(("FOR_EACH", "UNROLLED"))
        elif token == "break":
            enclosing = [each for each in (*blocks, pending) if each is not None]
            count += enclosing[-1]
        else:
            blocks = [*blocks, pending] if token == "{" else blocks[:-1] if token == "}" else blocks
            pending = None
    return count


def test_unrolled_loops_have_no_break():
    assert breaks_in_unrolled_loops("UNROLLED\nfor (;;) {\n if (a) {\n break;\n}\n}") == 1
    assert breaks_in_unrolled_loops("FOR_EACH (i, 2) {\n for (;;) {\n break;\n}\n}") == 0
    assert [p.name for p in sources("*.cl", "*.h") if breaks_in_unrolled_loops(p.read_text())] == []


def test_fmt_is_included_by_the_header_that_every_version_formats_with():
    assert [p.name for p in sources("*.cpp", "*.hpp") if "<fmt/core.h>" in p.read_text()] == []
