"""What programs can rely on, against its record, and the direction of the source's includes."""

import ast
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT

import sennit as sn

RECORD = ROOT / "tests/surface.txt"
SHORTER = {
    "sennit::": "",
    "[abi:cxx11]": "",
    "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >": "string",
    "std::basic_string_view<char, std::char_traits<char> >": "string_view",
}


def output_of(*command):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def symbols(library):
    table = output_of("readelf", "--syms", "--wide", "--demangle", library)
    for name in re.findall(r"GLOBAL DEFAULT +\d+ (sennit::.*)", table):
        for long, short in SHORTER.items():
            name = name.replace(long, short)
        yield "symbol " + re.sub(r", std::allocator<[^<>]*> ", "", name)


def fields_and_enumerators():
    for header in (ROOT / "include/sennit").glob("*.hpp"):
        code = re.sub(r"//.*", "", header.read_text())
        for name, body in re.findall(r"^enum class (\w+)[^{]*\{(.*?)\}", code, re.M | re.S):
            yield f"enum {name}: {' '.join(body.replace(',', ' ').split())}"
        for name, body in re.findall(r"^struct (\w+) \{(.*?)^\};", code, re.M | re.S):
            yield f"struct {name}: {' '.join(body.split())}"


def c_declarations():
    code = re.sub(
        r"/\*.*?\*/|^#.*?$|extern .C. \{",
        "",
        (ROOT / "include/sennit/sennit.h").read_text(),
        flags=re.S | re.M,
    )
    for declaration in re.findall(r"[^;{}]+(?:\{.*?\}[^;]*)?;", code, re.S):
        yield "c " + " ".join(declaration.split())


def definitions(node, prefix):
    """Without annotations, which each version of nanobind spells in its own way."""
    for each in node.body:
        name = getattr(each, "name", "_")
        if name.startswith("_") and not name.endswith("__"):
            continue
        if name in ("__buffer__", "__release_buffer__"):  # Python adds these from 3.12 on
            continue
        if isinstance(each, ast.ClassDef):
            yield from definitions(each, f"{prefix}{name}.")
            continue
        for argument in ast.walk(each.args):
            argument.annotation = None
        is_property = "property" in map(ast.unparse, each.decorator_list)
        yield prefix + name + ("" if is_property else f"({ast.unparse(each.args)})")


def source_of(value):
    if value.__module__ == "sennit._core":
        return f"def {value.__doc__.splitlines()[0]}: ..."
    return inspect.getsource(value)


def python_signatures():
    package = Path(sn.__file__).parent
    yield from definitions(ast.parse((package / "_core.pyi").read_text()), "python ")
    for name in sn.__all__:
        value = getattr(sn, name)
        if name in ("distributed", "random", "sparse"):
            for each in value.__all__:
                yield from definitions(
                    ast.parse(source_of(getattr(value, each))), f"python {name}."
                )
        elif not callable(value) or isinstance(value, sn.DType):
            yield f"python {name}"
        elif value.__module__ != "sennit._core":
            yield f"python {name}"
            yield from definitions(ast.parse(inspect.getsource(value)), "python ")
    yield f"python Solution: {' '.join(sn.Solution.__annotations__)}"


def flags(*command):
    text = output_of(sys.executable, "-m", "sennit", *command, "--help")
    options, _, subcommands = text.partition("Examples:")[0].partition("Subcommands:")
    for flag in re.findall(r"^  ([-A-Z][\w,-]*)", options, re.M):
        yield " ".join(["command", *command, flag])
    for name in re.findall(r"^  (\w+)", subcommands, re.M):
        yield from flags(name)


def test_the_public_surface_is_as_recorded():
    if "SENNIT_BUILD_DIR" not in os.environ:
        pytest.skip("SENNIT_BUILD_DIR is not set")
    library = Path(os.environ["SENNIT_BUILD_DIR"], "libsennit.a")
    surface = {
        *symbols(library),
        *fields_and_enumerators(),
        *c_declarations(),
        *python_signatures(),
        *flags(),
    }
    if os.environ.get("SENNIT_RECORD_SURFACE"):
        RECORD.write_text("".join(f"{line}\n" for line in sorted(surface)))
    assert surface == set(RECORD.read_text().splitlines()), "see docs/testing.md"


def names_without_help(scope):
    for name in getattr(scope, "__all__", dir(scope)):
        value = getattr(scope, name)
        if name.startswith("_") or not (callable(value) or isinstance(value, property)):
            continue
        overloads = getattr(value, "__nb_signature__", [(None, inspect.getdoc(value))])
        if not any(overload[1] for overload in overloads):
            yield name
        if inspect.isclass(value) and not inspect.isclass(scope):
            yield from (f"{name}.{member}" for member in names_without_help(value))


def test_help_covers_every_public_name():
    for module in (sn, sn.sparse, sn.random, sn.distributed):
        assert not list(names_without_help(module))


def test_includes_run_one_way():
    order = ["core", "cpu", "gpu", "runtime", "copy", "expr", "primitives", "array"]
    order += ["sparse", "lazy", "distributed", "solve", "io", "c"]
    for path in (ROOT / "src").rglob("*.*"):
        folder = path.relative_to(ROOT / "src").parts[0]
        for used in re.findall(r'#include "(?!sennit/)(\w+)/', path.read_text()):
            assert order.index(used) <= order.index(folder), f"{path} includes from {used}"
