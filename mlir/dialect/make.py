"""Writes `ops.txt` beside this script: what TensorFlow's MLIR dialect demands of each of its ops.

A line holds an op that the dialect defines, and then the attributes without which its verifier
refuses that op. `=` at the end says that its operands and results must have one type. The names
come from the headers in TensorFlow's wheel; the demands are found by asking the verifier.
"""

import re
from pathlib import Path

import tensorflow as tf
from tensorflow.core.framework.op_def_pb2 import OpDef
from tensorflow.python.framework import op_def_registry

HEADERS = Path(tf.sysconfig.get_include(), "tensorflow/compiler/mlir/tensorflow/ir")
OP_CLASS = re.compile(
    r'^class \w+ : public ::mlir::Op<([^\n]*)\{.*?StringLiteral\("([\w.]+)"\)', re.M | re.S
)
COMPLAINT = re.compile(r"requires attribute '(\w+)'|attribute '(\w+)' failed to satisfy(.*)")
ONE_TYPE = ("InferTypeOpInterface", "SameOperandsAndResultTypeResolveRef")
SAMPLES = {
    "bool": "false",
    "float": "1.0 : f32",
    "func": "@f",
    "int": "2",
    "shape": "#tf_type.shape<>",
    "string": '""',
    "tensor": "dense<0> : tensor<i32>",
    "type": "f32",
}


def complaint(op: OpDef, attrs: dict[str, str]) -> re.Match[str] | None:
    """What the verifier says of the first attribute that it misses or dislikes."""
    operands = ", ".join("%x" for _ in op.input_arg)
    inputs, outputs = (", ".join("!t" for _ in args) for args in (op.input_arg, op.output_arg))
    entries = ", ".join(f"{key} = {value}" for key, value in attrs.items())
    use = f'"tf.{op.name}"({operands}) {{{entries}}} : ({inputs}) -> ({outputs})'
    # No op takes this type, so no verifier of an op's own sees the made-up values.
    text = f"!t = tensor<*xi7>\nfunc.func @f(%x: !t) {{\n{use}\nreturn\n}}"
    try:
        tf.mlir.experimental.run_pass_pipeline(text, "")
    except tf.errors.OpError as error:
        return COMPLAINT.search(error.message)
    return None


def sample(op: OpDef, key: str) -> str:
    """A value that the attribute `key` may have."""
    attr = next((attr for attr in op.attr if attr.name == key), OpDef.AttrDef(type="bool"))
    if attr.allowed_values.list.s:
        value = f'"{attr.allowed_values.list.s[0].decode()}"'
    else:
        value = SAMPLES[attr.type.removeprefix("list(").removesuffix(")")]
    return f"[{', '.join([value] * 5)}]" if attr.type.startswith("list") else value


def demands(op: OpDef, traits: str) -> list[str]:
    attrs = {}
    for side, args in (("Operand", op.input_arg), ("Result", op.output_arg)):
        if f"AttrSized{side}Segments" in traits:
            attrs[f"{side.lower()}SegmentSizes"] = f"array<i32: {', '.join('1' for _ in args)}>"
    while found := complaint(op, attrs):
        if not found[1]:
            print(f"{op.name} may demand more: {found[0]}")
            break
        attrs[found[1]] = sample(op, found[1])
    return sorted(attrs)


def main() -> None:
    lines = set()
    for header in HEADERS.rglob("*.h.inc"):
        for traits, name in OP_CLASS.findall(header.read_text()):
            if name.startswith("tf.") and (op := op_def_registry.get(name.removeprefix("tf."))):
                mark = ["="] if all(trait in traits for trait in ONE_TYPE) else []
                lines.add(" ".join([op.name, *demands(op, traits), *mark]))
    Path(__file__).with_name("ops.txt").write_text("".join(f"{line}\n" for line in sorted(lines)))


if __name__ == "__main__":
    main()
