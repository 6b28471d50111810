from typing import Any, final

from typing_extensions import Self, TypeAlias

from ._calls import StrPath

__all__ = [
    "Page",
    "Weights",
    "__version__",
    "convert",
    "diff",
    "export",
    "freeze",
    "inspect",
    "inspect_tensor",
    "main",
    "verify",
]
__version__: str

_Shown: TypeAlias = tuple[str, str, Page | None]

@final
class Page:
    def html(self) -> str: ...

@final
class Weights:
    def __new__(cls, path: StrPath) -> Self: ...
    def names(self) -> list[str]: ...
    def read(self, name: str) -> tuple[str, list[int], bytearray]: ...

def main(words: list[str]) -> int: ...
def freeze(given: dict[str, Any]) -> _Shown: ...
def export(given: dict[str, Any]) -> _Shown: ...
def convert(given: dict[str, Any]) -> _Shown: ...
def inspect(given: dict[str, Any]) -> _Shown: ...
def inspect_tensor(given: dict[str, Any]) -> _Shown: ...
def verify(given: dict[str, Any]) -> _Shown: ...
def diff(given: dict[str, Any]) -> _Shown: ...
