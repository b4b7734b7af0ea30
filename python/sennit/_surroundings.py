"""Noticing when something that a traced function reads from outside has changed."""

from __future__ import annotations

import functools
import operator
from collections.abc import Collection, Mapping
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from sennit import _core

_LIBRARIES = ("sennit", "numpy", "scipy", "torch", "cupy", "jax", "builtins")


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _is_library_code(value: Any) -> bool:
    module = value.__name__ if isinstance(value, ModuleType) else type(value).__module__
    if isinstance(value, FunctionType | type):
        module = value.__module__ or ""
    return module.partition(".")[0] in _LIBRARIES


class Surroundings:
    """The variables, attributes and items that some values lead to, as they are now."""

    def __init__(self, *values: Any) -> None:
        self._has_foreign_array = False
        # Any function's names may be the attributes that it reads of any object.
        self._names: set[str] = set()
        known = -1
        while known < len(self._names):
            known = len(self._names)
            self._entries: list[tuple[Mapping[str, Any], str, Any]] = []
            self._cells: list[tuple[CellType, Any]] = []
            self._collections: list[tuple[Collection[Any], list[Any]]] = []
            pending, seen = list(values), {}
            while pending:
                if id(value := pending.pop()) not in seen:
                    seen[id(value)] = value
                    pending += self._watch(value)

    def have_changed(self) -> bool:
        for mapping, name, value in self._entries:
            if mapping.get(name) is not value:
                return True
        for cell, value in self._cells:
            if cell.cell_contents is not value:
                return True
        for items, old in self._collections:
            if len(items) != len(old) or not all(map(operator.is_, items, old)):
                return True
        return self._has_foreign_array

    def _watch(self, value: Any) -> list[Any]:
        """Returns what the value leads to."""
        if isinstance(value, dict | list | set):
            items = value.values() if isinstance(value, dict) else value
            self._collections.append((items, list(items)))
            return list(items)
        if isinstance(value, tuple):
            return list(value)
        if isinstance(value, functools.partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, FunctionType) and not _is_library_code(value):
            return self._watch_function(value)
        if hasattr(type(value), "__dlpack__") and not isinstance(value, _core.Array):
            # Its own library may have computed with its values during the trace.
            self._has_foreign_array = True
        if _is_library_code(value):
            return []
        return [type(value), *self._watch_names(getattr(value, "__dict__", {}), self._names)]

    def _watch_function(self, function: FunctionType) -> list[Any]:
        if function.__globals__.get("__name__") == "sennit._fusion":
            return [vars(function)["__wrapped__"]]
        names = _names_in(function.__code__)
        self._names |= names
        cells = [(cell, cell.cell_contents) for cell in function.__closure__ or ()]
        self._cells += cells
        outer = self._watch_names(function.__globals__, names)
        return [*outer, *(value for _, value in cells), function.__defaults__]

    def _watch_names(self, mapping: Mapping[str, Any], names: set[str]) -> list[Any]:
        entries = [(mapping, name, mapping[name]) for name in names if name in mapping]
        self._entries += entries
        return [value for _, _, value in entries]
