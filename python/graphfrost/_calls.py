"""The signatures and documentation of the calls. Each hands its arguments on by name."""

from __future__ import annotations

import os
from typing import Any, Iterable, Literal, Mapping, Optional, Sequence, Union, overload

from . import _native
from ._reports import (
    ConvertReport,
    Diff,
    ExportReport,
    FreezeReport,
    Inspection,
    TensorValues,
    VerifyReport,
)

StrPath = Union[str, "os.PathLike[str]"]
Shapes = Mapping[str, Sequence[Optional[int]]]


def freeze(
    model: StrPath,
    out: StrPath,
    *,
    to: Literal["graphdef", "saved-model"] | None = None,
    tags: Iterable[str] | None = None,
    signature: str | None = None,
    all_signatures: bool | None = None,
    checkpoint: StrPath | None = None,
    inputs: Iterable[str] | None = None,
    outputs: Iterable[str] | None = None,
    set: Mapping[str, Any] | None = None,
    input_shape: Shapes | None = None,
    rename: Mapping[str, str] | None = None,
    mutable: Literal["error", "keep", "promote"] | None = None,
    optimize: bool | None = None,
    target: Literal["tensorflow", "opencv", "openvino", "onnx", "tflite"] | None = None,
    external_weights: StrPath | None = None,
    keep_devices: bool | None = None,
    force: bool | None = None,
    trust_links: bool | None = None,
    print_after_all: bool | None = None,
) -> FreezeReport:
    """Turn a model and its weights into one graph that needs no other file.

    Args:
        model: A SavedModel folder, a MetaGraph, a GraphDef or MLIR text.
        out: The file to write: text if it ends in `.pbtxt`, MLIR if in `.mlir`, else binary.
        to: `"saved-model"` writes a folder with no variables, in place of a GraphDef.
        tags: The graph to take: by default the only one, or else `["serve"]`.
        signature: The signature to take: by default the only one, or else `"serving_default"`.
        all_signatures: With `to="saved-model"`, keep every signature.
        checkpoint: A checkpoint's prefix, any of its files, or its folder.
        inputs: The tensors to feed. One in mid-graph cuts the graph there.
        outputs: The tensors to compute, in place of a signature's.
        set: Fixes inputs to numbers, booleans, strings, nested lists or arrays.
        input_shape: Narrows the shapes of inputs. A size of `None` is unknown.
        rename: New names for inputs and outputs, by their keys.
        mutable: Whether a variable that the graph writes is refused, kept, or made an input and
            an output.
        optimize: Fold constants and batch norm, and remove dead nodes.
        target: Rewrite the graph for this reader.
        external_weights: A folder for the large tensors, which is the way past 2 GiB.
        keep_devices: Leave nodes on their devices.
        force: Let the output replace an input, a checkpoint, a MetaGraph or a trained SavedModel.
        trust_links: Read assets through links that lead outside the model.
        print_after_all: Show the module after each pass, on standard error.
    """
    return FreezeReport(*_native.freeze(locals()))


def export(
    model: StrPath,
    out: StrPath,
    *,
    to: Literal["onnx", "tflite", "stablehlo", "safetensors", "npz"] | None = None,
    quantize: Literal["float16", "int8"] | None = None,
    channels_first: Iterable[str] | None = None,
    tags: Iterable[str] | None = None,
    signature: str | None = None,
    all_signatures: bool | None = None,
    checkpoint: StrPath | None = None,
    inputs: Iterable[str] | None = None,
    outputs: Iterable[str] | None = None,
    set: Mapping[str, Any] | None = None,
    input_shape: Shapes | None = None,
    rename: Mapping[str, str] | None = None,
    mutable: Literal["error", "keep", "promote"] | None = None,
    portable: bool | None = None,
    force: bool | None = None,
    trust_links: bool | None = None,
    print_after_all: bool | None = None,
) -> ExportReport:
    """Write a model as ONNX, TensorFlow Lite or StableHLO, or its weights alone.

    The file computes what the model does, or an `Error` names the nodes that stand in the way.
    The arguments that are not listed here are those of `freeze`.

    Args:
        model: Any model that `freeze` takes. For weights, it may be a checkpoint.
        out: The file to write: `.onnx`, `.tflite`, `.mlir`, `.safetensors` or `.npz`.
        to: The format, if the name of `out` does not say it.
        quantize: Store large float weights in fewer bits.
        channels_first: The image inputs and outputs that are to be NCHW.
        all_signatures: For TensorFlow Lite, keep every signature.
        portable: Write the graph that the file would be made from, as text to read.
    """
    return ExportReport(*_native.export(locals()))


def convert(
    model: StrPath,
    out: StrPath,
    *,
    to: Literal["graphdef"] | None = None,
    tags: Iterable[str] | None = None,
    force: bool | None = None,
) -> ConvertReport:
    """Change a model's encoding, between binary, text and MLIR.

    Args:
        model: A SavedModel folder, or a file of any encoding.
        out: The file to write: text if it ends in `.pbtxt`, MLIR if in `.mlir`, else binary.
        to: `"graphdef"` writes only the graph of a SavedModel or a MetaGraph.
        tags: The graph that `to` takes.
        force: Let the output replace an input, a checkpoint, a MetaGraph or a trained SavedModel.
    """
    return ConvertReport(*_native.convert(locals()))


@overload
def inspect(
    path: StrPath,
    *,
    tensor: None = None,
    tags: Iterable[str] | None = None,
    checkpoint: StrPath | None = None,
    signature: str | None = None,
    outputs: Iterable[str] | None = None,
    input_shape: Shapes | None = None,
    nodes: bool | None = None,
    html: StrPath | None = None,
    all: bool | None = None,
    force: bool | None = None,
    trust_links: bool | None = None,
) -> Inspection: ...


@overload
def inspect(
    path: StrPath,
    *,
    tensor: str,
    tags: Iterable[str] | None = None,
    checkpoint: StrPath | None = None,
    all: bool | None = None,
    trust_links: bool | None = None,
) -> TensorValues: ...


def inspect(
    path: StrPath,
    *,
    tensor: str | None = None,
    tags: Iterable[str] | None = None,
    checkpoint: StrPath | None = None,
    signature: str | None = None,
    outputs: Iterable[str] | None = None,
    input_shape: Shapes | None = None,
    nodes: bool | None = None,
    html: StrPath | None = None,
    all: bool | None = None,
    force: bool | None = None,
    trust_links: bool | None = None,
) -> Inspection | TensorValues:
    """Describe a model or a checkpoint. In a notebook, the result draws the graph.

    The arguments that are not listed here are those of `freeze`, and choose what is counted,
    listed and drawn.

    Args:
        path: A model, or a checkpoint.
        tensor: Give the values of this variable or constant, in place of the description.
        nodes: List each graph's nodes, under `node_list`.
        html: Also write the drawing to this file, as one page that loads nothing else.
        all: Do not cut long lists short when the result is shown.
    """
    if tensor is not None:
        return TensorValues(*_native.inspect_tensor(locals()))
    return Inspection(*_native.inspect(locals()))


def verify(
    path: StrPath,
    *more_paths: StrPath,
    deny: Iterable[str] | None = None,
    trust_links: bool | None = None,
) -> VerifyReport:
    """Check that models and checkpoints are whole, and that TensorFlow would load them.

    A fault is a result, and no exception: look at `sound`.

    Args:
        path: A model, a checkpoint, or a folder to search for both.
        more_paths: Others to check.
        deny: What else makes a fault: `"non-finite"`, `"file-writes"`, `"file-reads"`, `"network"`,
            `"code"` or `"unknown-ops"`. A model's own saver and assets do not count.
        trust_links: Read assets through links that lead outside the model.
    """
    return VerifyReport(*_native.verify(locals()))


def diff(
    a: StrPath,
    b: StrPath,
    *,
    tags: Iterable[str] | None = None,
    signature: str | None = None,
    atol: float | None = None,
    rtol: float | None = None,
    strict: bool | None = None,
    fail_on: Literal["interface", "structure", "weights"] | None = None,
    html: StrPath | None = None,
    all: bool | None = None,
    force: bool | None = None,
    trust_links: bool | None = None,
) -> Diff:
    """Tell whether two models are the same, only retrained, or changed, and where.

    A difference is a result, and no exception: look at `same`, `verdict` or `passes`.

    Args:
        a: The old model or checkpoint.
        b: The new one.
        tags: Compare only the graph with these tags.
        signature: Compare only this signature.
        atol: Two floats of a weight are equal if `|a - b| <= atol + rtol * |a|`.
        rtol: With neither, floats must agree bit for bit.
        strict: Count inner names and devices too.
        fail_on: `passes` is false only for a difference in this section or an earlier one.
        html: Also write the report to this file, as one page that loads nothing else.
        all: Do not cut long lists short when the result is shown.
        force: Let the page replace a compared file, a checkpoint or a MetaGraph.
        trust_links: Read assets through links that lead outside the model.
    """
    return Diff(*_native.diff(locals()))
