"""A model's weights as NumPy arrays."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Iterator, Mapping

from . import _native

if TYPE_CHECKING:
    import numpy

    from ._calls import StrPath


class Weights(Mapping[str, "numpy.ndarray"]):
    """Arrays by name. Each is read and checked every time that it is asked for."""

    def __init__(self, path: StrPath) -> None:
        self._stored = _native.Weights(path)
        self._names = dict.fromkeys(self._stored.names())
        self._path = os.path.abspath(path)  # noqa: PTH100, since pathlib is slow to import.

    def __reduce__(self) -> tuple[type[Weights], tuple[str]]:
        """A copy, as for another process, opens the files anew."""
        return Weights, (self._path,)

    def __getitem__(self, name: str) -> numpy.ndarray:
        # Importing NumPy takes longer than most commands do, and they start by importing this file.
        import numpy

        if name not in self._names:
            raise KeyError(name)
        dtype, shape, elements = self._stored.read(name)
        return numpy.frombuffer(elements, dtype).reshape(shape)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"Weights({list(self)!r})"


def load_weights(path: StrPath) -> Weights:
    """Open the weights of a model or a checkpoint, as `export(..., to="npz")` would write them.

    Nothing is read until it is asked for, so one damaged tensor spoils no other.
    """
    return Weights(path)
