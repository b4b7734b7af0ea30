"""What `inspect.signature` gives for the extension's functions. Libraries and editors read it."""

from __future__ import annotations

import inspect
import re
from typing import Any


def _parsed(definition: str, defaults: tuple[Any, ...] | None) -> inspect.Signature:
    # nanobind writes each default as a backslash and its position. Annotations stay as text.
    names: dict[str, Any] = {"defaults": defaults}
    source = re.sub(r"\\=?(\d+)", r"defaults[\1]", definition)
    exec(re.sub(r"^def \w+", "def stub", source) + ": ...", names)
    return inspect.signature(names["stub"])


def _generality(signature: inspect.Signature) -> tuple[bool, int]:
    parameters = signature.parameters.values()
    return any(each.kind == each.VAR_POSITIONAL for each in parameters), len(parameters)


def signature_of(function: Any) -> inspect.Signature:
    """Returns the signature of the overload that takes the most arguments."""
    overloads = (_parsed(text, defaults) for text, _, defaults in function.__nb_signature__)
    signature = max(overloads, key=_generality)
    if not hasattr(function, "__self__"):
        return signature
    return signature.replace(parameters=list(signature.parameters.values())[1:])
