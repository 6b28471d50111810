"""Compares the numbers in export/src/tflite/schema.rs with the schema in TensorFlow's wheel."""

import argparse
import inspect
import re
import sys
from collections.abc import Iterator
from functools import partial

from support import ROOT, Check, CheckError, run_checks

# isort: split
from tensorflow.lite.python import schema_py_generated as schema

SOURCE = (ROOT / "export/src/tflite/schema.rs").read_text()
TENSOR_TYPES = {"FLOAT": "FLOAT32", "HALF": "FLOAT16", "DOUBLE": "FLOAT64"}
ENUMS = {"PADDING": schema.Padding, "ACTIVATION": schema.ActivationFunctionType}


def require_equal(ours: int, theirs: int) -> None:
    if ours != theirs:
        raise CheckError(f"we have {ours}, and TensorFlow {theirs}")


def check_field(table: str, field: str, slot: int) -> None:
    """The generated function that adds a field names its slot."""
    add = getattr(schema, f"{table}Add{field.title().replace('_', '')}")
    (theirs,) = re.findall(r"Slot\((\d+),", inspect.getsource(add))
    require_equal(slot, int(theirs))


def found(pattern: str) -> list[tuple[str, ...]]:
    matches = re.findall(pattern, SOURCE, re.MULTILINE)
    if not matches:
        sys.exit(f"the source has nothing like {pattern}")
    return matches


def checks() -> Iterator[Check]:
    for table, number, fields in found(r"^ +\w+ = (\w+)\((\d+)\) \{(.*)\}$"):
        yield table, partial(require_equal, int(number), getattr(schema.BuiltinOptions, table, 0))
        for field, slot in re.findall(r"(\w+): (\d+)", fields):
            yield f"{table}.{field}", partial(check_field, table, field, int(slot))
    for name, code in found(r"^(?: +|pub const )(\w+)(?:: i8)? = (\d+)(?: with \w+)?[,;]$"):
        group, _, value = name.partition("_")
        theirs = (
            getattr(ENUMS[group], value)
            if group in ENUMS
            else getattr(schema.BuiltinOperator, name)
        )
        yield name, partial(require_equal, int(code), theirs)
    for name, number in found(r"DType::(\w+) => (\d+),"):
        theirs = getattr(schema.TensorType, TENSOR_TYPES.get(name, name))
        yield f"{name} tensors", partial(require_equal, int(number), theirs)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    sys.exit(run_checks(checks()))
