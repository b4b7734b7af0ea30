"""Choosing the stream that calls run on."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sennit import _core


def _handle_and_device(stream: Any) -> tuple[int, str | None]:
    if hasattr(stream, "cuda_stream"):
        return stream.cuda_stream, str(stream.device)
    if hasattr(stream, "ptr"):
        return stream.ptr, f"cuda:{stream.device_id}" if stream.device_id >= 0 else None
    if hasattr(stream, "__cuda_stream__"):
        return stream.__cuda_stream__()[1], None
    if isinstance(stream, int):
        return stream, None
    raise TypeError(
        f"a stream is a PyTorch or CuPy stream or a handle, not {type(stream).__name__}"
    )


@contextmanager
def stream(s: Any, device: _core.Device | str | None = None) -> Iterator[None]:
    """Runs this thread's calls on a stream, whatever their operands' libraries have current.

    `s` is a PyTorch or CuPy stream, an object with `__cuda_stream__`, or the integer handle of a
    CUDA stream or an OpenCL queue on `device`.
    """
    handle, own_device = _handle_and_device(s)
    scope = _core._StreamScope(device or own_device or _core._cuda_device_of_stream(handle), handle)
    scope.enter()
    try:
        yield
    finally:
        scope.leave()
