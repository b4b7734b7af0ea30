"""Proving that a trace can be used again.

A trace stands for a function only while all that the function reads from outside stays the same.
Python code can read anything, so nothing is assumed. The function's instructions and the values
that they reach must be of a few known kinds, whose changes can all be seen. Any other function is
traced at every call.
"""

from __future__ import annotations

import builtins
import collections
import functools
import inspect
import sys
import types
from typing import Any

from sennit import _core
from sennit._bytecode import Path, outline_of
from sennit._types import DType

#: Stands for a variable or an attribute that does not exist.
MISSING = object()

# Past this many checks, tracing again costs no more than checking.
_MOST_CHECKS = 500

_CONSTANTS = (
    *(type(None), bool, int, float, complex, str, bytes, range, types.EllipsisType),
    *(_core.Device, DType),
    # Their elements are read by the kernels, at each call.
    *(_core.Array, _core.SparseMatrix),
)
_PURE_BUILTINS = frozenset(
    id(getattr(builtins, name))
    for name in (
        *("abs", "all", "any", "bool", "complex", "dict", "divmod", "enumerate", "filter", "float"),
        *("int", "isinstance", "len", "list", "map", "max", "min", "pow", "range", "reversed"),
        *("round", "slice", "sorted", "str", "sum", "tuple", "zip"),
    )
)
_PURE_MODULES = ("math", "cmath", "sennit")
#: Those of Sennit's names that depend on files, on chance or on the machine.
_IMPURE_NAMES = frozenset(
    (
        "load",
        "load_sparse",
        "save",
        "savez",
        "savez_compressed",
        "default_rng",
        "Generator",
        "devices",
        "stream",
        "synchronize",
    )
)
#: Looking one of these up on a class runs none of the caller's code.
_PLAIN_DESCRIPTORS = (
    *(types.FunctionType, staticmethod, classmethod, types.MemberDescriptorType),
    type(vars(collections.namedtuple("Pair", "first"))["first"]),
)


class _UnknownError(Exception):
    """The function reaches something that is not of a known kind."""


def _is_pure_module(name: object) -> bool:
    return isinstance(name, str) and name.partition(".")[0] in _PURE_MODULES


def _is_numpy_constant(value: Any) -> bool:
    numpy = sys.modules.get("numpy")
    if numpy is None:
        return False
    kind = value if isinstance(value, type) else type(value)
    is_number = kind.__module__ == "numpy" and issubclass(kind, numpy.number | numpy.bool_)
    is_ufunc = kind is numpy.ufunc and vars(numpy).get(value.__name__) is value
    return is_number or is_ufunc or isinstance(value, numpy.dtype)


def _is_pure_function(value: Any) -> bool:
    if id(value) in _PURE_BUILTINS:
        return True
    if isinstance(value, type):
        if value.__module__ == "builtins" and issubclass(value, BaseException):
            return True
    elif type(value) is types.FunctionType:
        # A wrapper may have copied another function's name and module.
        module = value.__globals__.get("__name__")
        is_fused = module == "sennit._fusion"
        return _is_pure_module(module) and not is_fused and value.__name__ not in _IMPURE_NAMES
    elif type(value) not in (types.BuiltinFunctionType, type(_core.add)):
        return False
    return _is_pure_module(value.__module__) and value.__name__ not in _IMPURE_NAMES


def _plain_attribute(owner: object, name: str) -> Any:
    """The attribute, if looking it up does no more than read a table or a slot."""
    kind = type(owner)
    hooks = (object, type, tuple, types.ModuleType, types.SimpleNamespace)
    lookup = inspect.getattr_static(kind, "__getattribute__")
    stored = inspect.getattr_static(owner, name, MISSING)
    if (
        stored is MISSING
        or not any(lookup is vars(each).get("__getattribute__") for each in hooks)
        or (hasattr(type(stored), "__get__") and type(stored) not in _PLAIN_DESCRIPTORS)
        or (type(stored) is types.MemberDescriptorType and hasattr(kind, "__getattr__"))
    ):
        raise _UnknownError
    return getattr(owner, name, MISSING)


class Surroundings:
    """What a function reads, as it is now. The extension runs the checks before each call."""

    def __init__(self) -> None:
        #: Each is an owner, a name and the value that it had.
        self.attributes: list[tuple[object, str, object]] = []
        self.entries: list[tuple[dict[str, Any], str, object]] = []
        #: Each is a collection and the items that it had.
        self.contents: list[tuple[object, tuple[object, ...]]] = []
        self._seen: dict[tuple[int, int], object] = {}

    @property
    def checks(self) -> tuple[object, ...]:
        return self.attributes, self.entries, self.contents, MISSING

    def add_function(self, function: Any) -> None:
        """Adds the checks for a value that is only called."""
        call = inspect.getattr_static(type(function), "__call__", None)
        if type(call) is not types.FunctionType:
            return self.add_value(function)
        self._watch(function, "__class__")
        self._add_code(self._watch(type(function), "__call__"), function)

    def add_value(self, value: Any) -> None:
        """Adds the checks for a value that the function may do anything with."""
        kind = type(value)
        if kind in _CONSTANTS or _is_pure_function(value) or _is_numpy_constant(value):
            return
        if kind is types.ModuleType and _is_pure_module(value.__name__):
            return
        if not self._is_new(value, self):
            return
        parts: Any = ()
        if kind in (tuple, frozenset):
            parts = value
        elif kind is list:
            parts = self._watch_contents(value)
        elif kind is dict:
            parts = self._watch_contents(value) + self._watch_contents(value.values())
        elif kind is slice:
            parts = value.start, value.stop, value.step
        elif kind is functools.partial:
            parts = value.func, value.args, value.keywords, vars(value)
        elif kind is types.MethodType:
            self._add_code(value.__func__, value.__self__)
        else:
            self._add_code(value, MISSING)
        for part in parts:
            self.add_value(part)

    def _is_new(self, value: object, role: object) -> bool:
        if len(self.attributes) + len(self.entries) + len(self._seen) > _MOST_CHECKS:
            raise _UnknownError
        key = id(value), id(role)
        is_new = key not in self._seen
        self._seen[key] = value
        return is_new

    def _watch(self, owner: object, name: str) -> Any:
        value = getattr(owner, name)
        self.attributes.append((owner, name, value))
        return value

    def _watch_contents(self, collection: Any) -> tuple[Any, ...]:
        if len(collection) > _MOST_CHECKS:
            raise _UnknownError
        self.contents.append((collection, tuple(collection)))
        return self.contents[-1][1]

    def _add_code(self, function: Any, bound_to: object) -> None:
        if type(function) is not types.FunctionType:
            raise _UnknownError
        if not self._is_new(function, bound_to):
            return
        if function.__globals__.get("__name__") == "sennit._fusion":
            wrapped = vars(function).get("__wrapped__")
            self.add_value(vars(function))
            is_bound = bound_to is not MISSING
            return self._add_code(wrapped, bound_to) if is_bound else self.add_function(wrapped)
        code = self._watch(function, "__code__")
        outline = outline_of(code, bound_to is not MISSING)
        if outline is None or outline.attributes & _IMPURE_NAMES:
            raise _UnknownError
        self.add_value(self._watch(function, "__defaults__"))
        if code.co_kwonlyargcount > 0:
            self.add_value(self._watch(function, "__kwdefaults__"))
        self.add_value(self._watch(function, "__dict__"))
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        for path in outline.paths:
            if path.scope == "global":
                self._add_path(self._global(function, path.name), path)
            elif path.scope == "cell":
                self._add_path(self._cell(cells[path.name]), path)
            else:
                self._add_path(bound_to, path)

    def _global(self, function: Any, name: str) -> Any:
        for table in (function.__globals__, function.__builtins__):
            if type(table) is not dict:
                break
            self.entries.append((table, name, table.get(name, MISSING)))
            if name in table:
                return table[name]
        raise _UnknownError

    def _cell(self, cell: types.CellType) -> Any:
        try:
            return self._watch(cell, "cell_contents")
        except ValueError:
            raise _UnknownError from None

    def _add_path(self, value: Any, path: Path) -> None:
        """Follows `name.first.second`. An object that is only a step on the way may be any kind."""
        for place, name in enumerate(path.attributes, 1):
            kind = type(value)
            if kind is list and name == "append" and place == len(path.attributes):
                # The function writes to the list, which tells it nothing.
                return
            is_whole = kind in (*_CONSTANTS, tuple, list, dict, slice, types.FunctionType)
            if is_whole or _is_numpy_constant(value):
                break
            owner, value = value, _plain_attribute(value, name)
            self.attributes.append((owner, name, value))
        self.add_value(value)


def surroundings_of(function: Any, arguments: list[Any]) -> Surroundings | None:
    """Returns None if the function may read something whose change could not be seen."""
    surroundings = Surroundings()
    try:
        surroundings.add_function(function)
        surroundings.add_value(tuple(arguments))
    except (_UnknownError, RecursionError):
        return None
    return surroundings
