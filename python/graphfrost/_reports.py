"""What the calls return. The manual describes each key, under the command's `--json`."""

from __future__ import annotations

import html
import json
from typing import Any, Literal

from . import _native


class Report:
    """A result. Its attributes are the keys of the command's JSON, and it shows as its text."""

    def __init__(self, as_json: str, as_text: str, page: _native.Page | None) -> None:
        self._json, self._text, self._page = as_json, as_text, page
        vars(self).update(self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        """What the command prints under `--json`."""
        fields: dict[str, Any] = json.loads(self._json)
        return fields

    def __repr__(self) -> str:
        return self._text

    def __reduce__(self) -> tuple[Any, ...]:
        # The page is drawn from the model, which cannot leave this process.
        return type(self), (self._json, self._text, None)

    def _repr_html_(self) -> str | None:
        if self._page is None:
            return None
        # The frame keeps the page's styles and scripts apart from the notebook's.
        return (
            f'<iframe sandbox="allow-scripts" srcdoc="{html.escape(self._page.html())}" '
            'style="width: 100%; height: 640px; border: 0"></iframe>'
        )


class FreezeReport(Report):
    """What `freeze` wrote. `inputs` and `outputs` map each key to a tensor's name."""

    inputs: dict[str, str]
    outputs: dict[str, str]
    init_ops: list[str]
    """The nodes to run once, after loading."""
    state: list[dict[str, str]]
    signature: str | None
    signatures: dict[str, dict[str, Any]]
    """Only with `all_signatures`."""
    checkpoint: str | None
    nodes: int
    functions: int
    output_bytes: int
    external_weights: dict[str, Any] | None
    frozen_variables: int
    weight_bytes: int
    kept_variables: list[str]
    tables: list[str]
    assets: list[str]
    dropped_writes: list[dict[str, str]]
    warnings: list[str]


class ExportReport(Report):
    """What `export` wrote. `inputs` and `outputs` map each key to its name in the file."""

    inputs: dict[str, str]
    outputs: dict[str, str]
    state: list[dict[str, str]]
    signature: str | None
    signatures: dict[str, dict[str, Any]]
    """Only with `all_signatures`."""
    output_bytes: int
    data_file: str | None
    tensors: int
    """This, `checkpoint` and `left_out` are there only for a file of weights."""
    checkpoint: str | None
    left_out: list[dict[str, str]]
    warnings: list[str]


class ConvertReport(Report):
    """What `convert` chose, and what its output lacks."""

    notes: list[str]
    warnings: list[str]


class Inspection(Report):
    """What a model or a checkpoint holds. A notebook draws its graph."""

    path: str
    kind: str
    graphs: list[dict[str, Any]]
    checkpoint: dict[str, Any] | None
    warnings: list[str]


class TensorValues(Report):
    """One tensor's values. `load_weights` gives arrays, and is faster."""

    name: str
    dtype: str
    shape: list[int]
    values: Any


class VerifyReport(Report):
    """Whether all is `sound`, and the `faults` of each of the `models`."""

    sound: bool
    models: list[dict[str, Any]]

    def __bool__(self) -> bool:
        return self.sound


class Diff(Report):
    """How two models differ. A notebook shows the report's page."""

    same: bool
    verdict: Literal["same", "retrained", "changed"]
    passes: bool
    """Whether nothing differs that `fail_on` covers."""
    interface: list[dict[str, Any]]
    structure: list[dict[str, Any]]
    weights: list[dict[str, Any]]
    compared: dict[str, Any]
    warnings: list[str]

    def __bool__(self) -> bool:
        raise TypeError("a Diff is neither true nor false: test its `same` or its `passes`")
