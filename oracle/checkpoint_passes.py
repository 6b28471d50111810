"""Checks that the ops which the checkpoint passes insert do save and restore variables.

TensorFlow runs the inserted save op, `inspect` reads the checkpoint that it wrote, and the inserted
restore op gives the values back in a new session. The values saved are not the initializer's
constants, so a restore that did nothing would show.
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from support import (
    CheckError,
    Tool,
    argument_parser,
    open_session,
    read_graph,
    require_same_array,
    require_same_outputs,
    run_checks,
    tf,
)

Variables = dict[str, np.ndarray]

CASES: dict[str, Variables] = {
    "one scalar": {"step": np.array(41, np.int64)},
    "several dtypes": {
        "layer/kernel": np.array([[0.5, -1.25, 3.0], [8.0, 0.125, -7.0]], np.float32),
        "counts": np.array([3, -4], np.int32),
        "layer/bias": np.array([2.5], np.float64),
    },
}
ELEMENTS = {"float32": "f32", "float64": "f64", "int32": "i32", "int64": "i64"}
# The node that is fed the prefix. It is `__tf_file_prefix` in MLIR, which no node can be called.
PREFIX = "n__tf_file_prefix"


def tensor_type(value: np.ndarray) -> str:
    return f"tensor<{''.join(f'{size}x' for size in value.shape)}{ELEMENTS[value.dtype.name]}>"


def variable_ops(assigned: Variables, scope: str) -> str:
    """Ops that assign each variable a constant, in a node called `SCOPE/NAME`."""
    lines = []
    for index, name in enumerate(assigned):
        ty = tensor_type(assigned[name])
        handle = f"tensor<!tf_type.resource<{ty}>>"
        value = f"dense<{assigned[name].tolist()}> : {ty}"
        lines += [
            f'%h{index} = "tf.VarHandleOp"() {{container = "", shared_name = "{name}"}}'
            f" : () -> {handle}",
            f'%c{index} = "tf.Const"() {{value = {value}}} : () -> {ty}',
            f'"tf.AssignVariableOp"(%h{index}, %c{index}) : ({handle}, {ty}) -> ()'
            f' loc("{scope}/{name}")',
        ]
    return "\n".join(lines)


def saved_model(initializer: str, initializer_ops: str, others: str = "") -> str:
    return f"""module attributes {{tf_saved_model.semantics}} {{
      "tf_saved_model.session_initializer"() {{initializers = [@{initializer}]}} : () -> ()
      func.func @{initializer}() attributes {{
        tf_saved_model.exported_names = ["{initializer}"],
        tf_saved_model.initializer_type = "restore_op"
      }} {{
        {initializer_ops}
        return
      }}
      {others}
    }}"""


def to_graph(tool: Tool, text: str, pipeline: str, path: Path) -> Path:
    path.with_suffix(".mlir").write_text(text)
    tool.run("opt", path.with_suffix(".mlir"), "--pipeline", pipeline, "-o", path)
    return path


def zeros(variables: Variables) -> Variables:
    return {name: np.zeros_like(value) for name, value in variables.items()}


def save(tool: Tool, variables: Variables, prefix: Path) -> None:
    """Initializes the variables to zeros, lets `main` set them, and then saves them."""
    main = f"""func.func @main() attributes {{tf_saved_model.exported_names = ["main"]}} {{
      {variable_ops(variables, "assign")}
      return
    }}"""
    initializer = variable_ops(zeros(variables), "clear")
    pipeline = "quant-insert-save-op,unsequence,quant-merge-save-function-ops-to-main"
    text = saved_model("init", initializer, main)
    path = to_graph(tool, text, pipeline, prefix.with_name("save.pb"))
    with open_session(read_graph(path)) as session:
        session.run("init")
        session.run([f"assign/{name}" for name in variables])
        session.run("tf_quant__save_op", {f"{PREFIX}:0": str(prefix)})


def inspect(tool: Tool, variables: Variables, prefix: Path) -> None:
    tensors = json.loads(tool.run("inspect", prefix, "--json"))["checkpoint"]["tensors"]
    if sorted(tensor["key"] for tensor in tensors) != sorted(variables):
        raise CheckError(f"the checkpoint holds {tensors}")
    for name, value in variables.items():
        shown = json.loads(tool.run("inspect", prefix, "--tensor", name, "--json"))
        found = np.array(shown["values"], shown["dtype"]).reshape(shown["shape"])
        require_same_array(name, value, found)


def restore(tool: Tool, variables: Variables, prefix: Path) -> Variables:
    """Runs the initializer, as a graph of its own, and then reads the variables."""
    text = saved_model("main", variable_ops(zeros(variables), "clear"))
    path = to_graph(tool, text, "quant-insert-restore-op", prefix.with_name("restore.pb"))
    with open_session(read_graph(path)) as session:
        operations = session.graph.get_operations()
        writes = [op for op in operations if op.type == "AssignVariableOp"]
        session.run(writes, {f"{PREFIX}:0": str(prefix)})
        # The pass names each handle after its variable.
        with session.graph.as_default():
            reads = {
                name: tf.raw_ops.ReadVariableOp(
                    resource=session.graph.get_tensor_by_name(f"{name}:0"), dtype=value.dtype
                )
                for name, value in variables.items()
            }
        return dict(session.run(reads))


def check(tool: Tool, variables: Variables) -> None:
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder, "saved")
        save(tool, variables, prefix)
        inspect(tool, variables, prefix)
        require_same_outputs(variables, restore(tool, variables, prefix))


def main() -> int:
    args = argument_parser(__doc__).parse_args()
    checks = ((name, partial(check, args.tool, variables)) for name, variables in CASES.items())
    return run_checks(checks, args.only)


if __name__ == "__main__":
    sys.exit(main())
