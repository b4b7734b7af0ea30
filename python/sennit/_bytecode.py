"""What a function's instructions read from outside it."""

from __future__ import annotations

import dis
import functools
import itertools
from collections.abc import Iterator
from types import CodeType
from typing import Literal, NamedTuple

_Scope = Literal["global", "cell", "self"]

_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
#: Of the instructions that take a name, these are the ones that paths account for.
_HARMLESS = (*_ATTRIBUTE_LOADS, "LOAD_GLOBAL")
#: The attributes of generators and tracebacks lead to frames, and so to any variable.
_INTERNAL_PREFIXES = ("_", "gi_", "cr_", "ag_", "tb_")


class Path(NamedTuple):
    """A variable and the attributes that are taken of it at once, as in `config.grid.step`."""

    scope: _Scope
    name: str
    attributes: tuple[str, ...]


class Outline(NamedTuple):
    paths: frozenset[Path]
    #: Every attribute that is taken of anything.
    attributes: frozenset[str]


def _is_opaque(instruction: dis.Instruction, outside: dict[str, _Scope]) -> bool:
    """Whether it imports, builds a class, or assigns to something that outlives the call."""
    name = instruction.opname
    if name in ("LOAD_BUILD_CLASS", "MATCH_CLASS"):
        return True
    if instruction.opcode in dis.hasname:
        return name not in _HARMLESS
    return name.startswith(("STORE", "DELETE")) and bool(_variables(instruction) & outside.keys())


def _variables(instruction: dis.Instruction) -> set[str]:
    """The local and closure variables that an instruction names. From Python 3.13 it may be two."""
    if instruction.opcode not in (*dis.haslocal, *dis.hasfree):
        return set()
    names = instruction.argval
    return set(names) if isinstance(names, tuple) else {names}


def _read(code: CodeType, outside: dict[str, _Scope]) -> Iterator[Path | str | None]:
    """Gives each path, each attribute of a value that is no path, and None for an opaque step."""
    listing = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    end_of_path = 0
    for place, instruction in enumerate(listing):
        if _is_opaque(instruction, outside):
            yield None
        elif instruction.opname in _ATTRIBUTE_LOADS and place >= end_of_path:
            yield instruction.argval
        if not instruction.opname.startswith("LOAD") or instruction.opname == "LOAD_CLOSURE":
            continue
        is_global = instruction.opname == "LOAD_GLOBAL"
        for name in {instruction.argval} if is_global else _variables(instruction) & outside.keys():
            # Only the last of two variables is followed by its attributes.
            is_last = not isinstance(instruction.argval, tuple) or instruction.argval[0] != name
            steps = itertools.takewhile(
                lambda step: step.opname in _ATTRIBUTE_LOADS and not step.is_jump_target,
                (listing[later] for later in range(place + 1, len(listing) if is_last else 0)),
            )
            attributes = tuple(step.argval for step in steps)
            end_of_path = max(end_of_path, place + 1 + len(attributes))
            yield Path("global" if is_global else outside[name], name, attributes)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            shared = {name: outside[name] for name in inner.co_freevars if name in outside}
            yield from _read(inner, shared)


@functools.lru_cache(maxsize=1024)
def outline_of(code: CodeType, is_method: bool) -> Outline | None:
    """What the code reads from outside, or None if it may do so in a way that paths do not show."""
    outside: dict[str, _Scope] = dict.fromkeys(code.co_freevars, "cell")
    if is_method:
        if code.co_argcount == 0:
            return None
        outside[code.co_varnames[0]] = "self"
    found = set(_read(code, outside))
    paths = frozenset(each for each in found if isinstance(each, Path))
    loose = {each for each in found if isinstance(each, str)}
    attributes = frozenset(loose.union(*(path.attributes for path in paths)))
    # An object's own private attributes are followed one by one, so they hide nothing.
    has_internals = any(name.startswith(_INTERNAL_PREFIXES) for name in loose)
    if None in found or has_internals or any(name.startswith("__") for name in attributes):
        return None
    return Outline(paths, attributes)
