"""Compares our protobuf schema and op table with the installed TensorFlow's.

The schema is read from the generated descriptors, which are what the command runs on and need no
protoc. `cargo test` holds them to `proto/schema`.
"""

import argparse
import importlib
import re
import runpy
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from support import ROOT, Check, CheckError, run_checks, tf

# isort: split
from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from tensorflow.core.framework import op_def_pb2

# Types that we keep in the package `tensorflow`. No file holds their full names.
MOVED = {"tensorflow.CppShapeInferenceResult": "tensorflow.core.CppShapeInferenceResult"}

# Importing TensorFlow does not register these.
LAZY_MODULES = [
    "core.framework.cpp_shape_inference_pb2",
    "core.protobuf.tensor_bundle_pb2",
    "core.util.saved_tensor_slice_pb2",
]

STATIC = re.compile(r'^pub static (\w+): (\w+) = \2 \{\s*name: "(.+?)",(.*?)\};$', re.M | re.S)
FIELD = re.compile(r'field\("(\w+)", (\d+), FieldKind::(\w+)(?:\(&(\w+)\))?, Cardinality::(.+)\),')
ENUM_VALUE = re.compile(r'\("(\w+)", (-?\d+)\)')


class Field(NamedTuple):
    number: int
    kind: str
    type_name: str | None
    label: str


def name_in_tensorflow(name: str) -> str:
    for ours, theirs in MOVED.items():
        name = name.replace(ours, theirs)
    return name


def describe(field: FieldDescriptor) -> Field:
    """One of TensorFlow's fields, in the terms of `proto/src/text/descriptor.rs`."""
    if field.is_repeated:
        label = "Packed" if field.is_packed else "Repeated"
    elif field.containing_oneof:
        label = f"Oneof({field.containing_oneof.index})"
    elif field.has_presence or field.containing_type.GetOptions().map_entry:
        label = "Explicit"
    else:
        label = "Implicit"
    kind = descriptor_pb2.FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").title()
    named = field.message_type or field.enum_type
    return Field(field.number, kind, named and named.full_name, label)


def require_same(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> None:
    differing = [key for key in sorted({*ours, *theirs}) if ours.get(key) != theirs.get(key)]
    if differing:
        first = differing[0]
        raise CheckError(
            f"these differ: {', '.join(differing)}\n"
            f"our {first}: {ours.get(first)}\nTensorFlow's: {theirs.get(first)}"
        )


def check_message(name: str, body: str, full_names: Mapping[str, str]) -> None:
    message: Descriptor = descriptor_pool.Default().FindMessageTypeByName(name)
    ours = {
        field: Field(int(number), kind, full_names.get(static), label)
        for field, number, kind, static, label in FIELD.findall(body)
    }
    require_same(ours, {field.name: describe(field) for field in message.fields})

    declared = descriptor_pb2.DescriptorProto()
    message.CopyToProto(declared)
    retired = re.findall(r'"(\w+)"', body.partition("fields:")[0])
    require_same({"retired": retired}, {"retired": list(declared.reserved_name)})


def check_enum(name: str, body: str) -> None:
    theirs = descriptor_pool.Default().FindEnumTypeByName(name).values
    ours = {value: int(number) for value, number in ENUM_VALUE.findall(body)}
    require_same(ours, {value.name: value.number for value in theirs})


def check_op_table() -> None:
    folder = ROOT / "proto/ops"
    require_same({"version": (folder / "VERSION").read_text().strip()}, {"version": tf.__version__})
    ours = op_def_pb2.OpList.FromString((folder / "ops.pb").read_bytes())
    theirs = runpy.run_path(str(folder / "make.py"))["op_table"]()
    # Only builds with CUDA have these, and they stand in no saved graph.
    ignored = {"_CopyFromGpuToHost", "_CopyFromHostToGpu"}
    tables = [{op.name: op for op in ops.op if op.name not in ignored} for ops in (ours, theirs)]
    require_same(*tables)


def checks() -> Iterator[Check]:
    statics = STATIC.findall((ROOT / "proto/src/generated/descriptors.rs").read_text())
    if not statics:
        sys.exit("the generated descriptors are not in the form that this script reads")
    full_names = {static: name_in_tensorflow(name) for static, _, name, _ in statics}
    for static, rust_type, _, body in statics:
        name = full_names[static]
        if rust_type == "EnumType":
            yield name, partial(check_enum, name, body)
        else:
            yield name, partial(check_message, name, body, full_names)
    yield "op table", check_op_table


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    for module in LAZY_MODULES:
        importlib.import_module(f"tensorflow.{module}")
    sys.exit(run_checks(checks()))
