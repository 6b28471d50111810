"""Checks that a ref variable is never converted if an op's result would show a later write to it.

Each graph computes an op of a variable, assigns the variable, and only then uses the result.
"""

import itertools
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from support import Tool, argument_parser, read_graph, require_same_array, run_checks, tf

Op = Callable[[tf.Tensor], tf.Tensor]

SHAPES = [(4, 16), (4, 3), (4, 1)]
OPS: dict[str, Op] = {
    "add_n": lambda v: tf.raw_ops.AddN(inputs=[v]),
    "bitcast": lambda v: tf.bitcast(v, tf.int32),
    "broadcast": lambda v: tf.broadcast_to(v, v.shape),
    "broadcast wider": lambda v: tf.broadcast_to(v, [2, *v.shape]),
    "cast": lambda v: tf.raw_ops.Cast(x=v, DstT=tf.float32),
    "check_numerics": lambda v: tf.debugging.check_numerics(v, ""),
    "columns": lambda v: v[:, :1],
    "concat": lambda v: tf.concat([v, v[:0]], 0),
    "deep_copy": lambda v: tf.raw_ops.DeepCopy(x=v),
    "every other row": lambda v: v[::2],
    "gather": lambda v: tf.gather(v, [0, 1, 2, 3]),
    "max of no axis": lambda v: tf.reduce_max(v, []),
    "mean of the last axis": lambda v: tf.reduce_mean(v, 1),
    "mirror_pad": lambda v: tf.pad(v, [[0, 0], [0, 0]], "REFLECT"),
    "pad": lambda v: tf.pad(v, [[0, 0], [0, 0]]),
    "reshape": lambda v: tf.reshape(v, [-1]),
    "reverse": lambda v: tf.reverse(v, []),
    "roll": lambda v: tf.roll(v, 0, 0),
    "row": lambda v: v[1],
    "rows": lambda v: tf.slice(v, [1, 0], [2, -1]),
    "select": lambda v: tf.where(True, v, v),
    "slice of all": lambda v: tf.slice(v, [0, 0], [-1, -1]),
    "snapshot": lambda v: tf.raw_ops.Snapshot(input=v),
    "split": lambda v: tf.split(v, 2)[1],
    "split by sizes": lambda v: tf.split(v, [1, 3])[1],
    "stack": lambda v: tf.raw_ops.Pack(values=[v]),
    "sum of no axis": lambda v: tf.reduce_sum(v, []),
    "tile": lambda v: tf.tile(v, [1, 1]),
    "transpose": tf.transpose,
    "unstack": lambda v: tf.unstack(v)[1],
    "unstack columns": lambda v: tf.unstack(v, axis=1)[0],
}


def build(op: Op, shape: tuple[int, int]) -> tf.compat.v1.GraphDef:
    start = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    with tf.Graph().as_default() as graph:
        variable = tf.raw_ops.VariableV2(shape=shape, dtype=tf.float32)
        tf.raw_ops.Assign(ref=variable, value=start, name="start")
        old = op(tf.identity(variable))
        with tf.control_dependencies([old]):
            write = tf.raw_ops.AssignAdd(ref=variable, value=start + 1)
        with tf.control_dependencies([write]):
            tf.negative(old, name="y")
    return graph.as_graph_def()


def evaluate(graph_def: tf.compat.v1.GraphDef) -> np.ndarray:
    """Runs the kernels as they stand, since Grappler would remove most of these ops."""
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as session:
        tf.import_graph_def(graph_def, name="")
        session.run("start")
        return np.asarray(session.run("y:0"))


def check(tool: Tool, op: Op, shape: tuple[int, int]) -> None:
    graph = build(op, shape)
    with tempfile.TemporaryDirectory() as scratch:
        refs, handles = Path(scratch, "refs.pb"), Path(scratch, "handles.pb")
        refs.write_bytes(graph.SerializeToString())
        words = ("opt", refs, "--pipeline", "convert-ref-variables", "-o", handles)
        if "shares its buffer" not in tool.attempt(*words).stderr:
            tool.run(*words)
            require_same_array("y", evaluate(graph), evaluate(read_graph(handles)))


def main() -> int:
    args = argument_parser(__doc__).parse_args()
    cases = itertools.product(OPS.items(), SHAPES)
    checks = (
        (f"{name} {shape}", partial(check, args.tool, op, shape)) for (name, op), shape in cases
    )
    return run_checks(checks, args.only)


if __name__ == "__main__":
    sys.exit(main())
