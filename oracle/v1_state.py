"""Runs TensorFlow 1 arrays, and loops that write variables, beside what we make of them.

Each graph is called several times: as it is, frozen with --mutable promote, exported to ONNX, and
after the passes that turn its arrays into lists.
"""

import json
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from support import (
    CheckError,
    FrozenGraph,
    Tool,
    argument_parser,
    read_graph,
    require_same_array,
    run_checks,
    tf,
)

# isort: split
import onnxruntime

v1 = tf.compat.v1
Compute = Callable[[Any], Any]
FEEDS = [np.random.default_rng(n).uniform(-1, 1, (n, 2)).astype(np.float32) for n in (4, 1, 5)]


def unstacked(x: Any, **options: Any) -> Any:
    return tf.TensorArray(x.dtype, tf.shape(x)[0], clear_after_read=False, **options).unstack(x)


def over_rows(x: Any, step: Callable[[Any, Any], Any], first: Any) -> Any:
    def body(i: Any, carried: Any) -> Any:
        return i + 1, step(i, carried)

    loop = partial(v1.while_loop, parallel_iterations=1)
    return loop(lambda i, _: i < tf.shape(x)[0], body, [0, first])[1]


def filtered(x: Any) -> Any:
    def step(i: Any, kept: Any) -> Any:
        return tf.cond(x[i, 0] > 0, lambda: kept.write(kept.size(), x[i]), lambda: kept)

    return over_rows(x, step, tf.TensorArray(x.dtype, 0, dynamic_size=True).write(0, x[0])).stack()


def scattered(x: Any) -> Any:
    array = unstacked(x, dynamic_size=True, element_shape=[2])
    return array.scatter(tf.shape(x)[0] + tf.constant([2, 0]), tf.stack([x[0], -x[0]])).stack()


def split_and_joined(x: Any) -> Any:
    rows = tf.tile(x[:1], [4, 1]) * [[1], [2], [3], [4]]
    halves = tf.TensorArray(x.dtype, 2, clear_after_read=False).split(rows, [2, 2])
    y = halves.concat() + tf.tile(halves.read(1), [2, 1])
    with tf.control_dependencies([y]), tf.control_dependencies([halves.close()]):
        return tf.identity(y)


def pushed_and_popped(x: Any) -> Any:
    ops, item = tf.raw_ops, {"element_shape": -1, "element_dtype": x.dtype}
    empty = ops.EmptyTensorList(max_num_elements=-1, **item)
    full = over_rows(x, lambda i, it: ops.TensorListPushBack(input_handle=it, tensor=x[i]), empty)
    rest, last = ops.TensorListPopBack(input_handle=full, **item)
    resized = ops.TensorListResize(input_handle=rest, size=3)
    item["element_shape"] = [2]
    return ops.TensorListStack(input_handle=resized, **item) + last


def counted(x: Any, use_resource: bool, is_conditional: bool = False) -> Any:
    total = v1.get_variable("total", initializer=[1.0, 2.0], use_resource=use_resource)

    def step(i: Any, y: Any) -> Any:
        def add() -> Any:
            return v1.assign_add(total, x[i] + 0 * y) * 1

        return y + (tf.cond(x[i, 0] > 0, add, lambda: y) if is_conditional else add())

    return over_rows(x, step, tf.zeros(2))


def counted_into_array(x: Any) -> Any:
    total = v1.get_variable("total", initializer=[1.0, 2.0], use_resource=True)

    def step(before: Any, row: Any) -> Any:
        with tf.control_dependencies([total.assign_add(row + 0 * before)]):
            return total.read_value() * 2

    return tf.scan(step, x, tf.zeros(2), parallel_iterations=1)


GRAPHS: dict[str, Compute] = {
    "scan": lambda x: tf.scan(lambda total, row: total * 0.5 + row, x),
    "nested maps": lambda x: tf.map_fn(lambda row: tf.map_fn(tf.sin, row), x),
    "a map in a cond": lambda x: tf.cond(x[0, 0] > 0, lambda: tf.map_fn(tf.sin, x), lambda: x),
    "a write in a cond": filtered,
    "a scatter that grows": scattered,
    "a gather backwards": lambda x: unstacked(x).gather(tf.range(tf.shape(x)[0])[::-1]),
    "split and concat": split_and_joined,
    "push, pop and resize": pushed_and_popped,
    "a loop writes a resource": partial(counted, use_resource=True),
    "a loop writes a ref": partial(counted, use_resource=False),
    "a cond in a loop writes a resource": partial(counted, use_resource=True, is_conditional=True),
    "a cond in a loop writes a ref": partial(counted, use_resource=False, is_conditional=True),
    "a scan writes": counted_into_array,
}


def read_after_write(x: Any) -> Any:
    array = tf.TensorArray(x.dtype, 2, element_shape=[2])
    with tf.control_dependencies([array.write(0, x[0]).flow]):
        return array.read(0)


REFUSED: dict[str, Compute] = {
    "a stale flow": read_after_write,
    "a gradient": lambda x: tf.gradients(unstacked(x).read(0), x)[0],
}


def save(compute: Compute, folder: Path) -> list[Any]:
    """Returns what successive calls give."""
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 2], "x")
        y = tf.identity(compute(x), "y")
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(folder / "model"), {"x": x}, {"y": y})
        return [session.run(y, {x: feed}) for feed in FEEDS]


def check(tool: Tool, compute: Compute) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        model, pb, lists, onnx = (Path(scratch, it) for it in ("model", "f.pb", "l.pb", "m.onnx"))
        expected = save(compute, Path(scratch))
        report = tool.freeze(model, pb, "--mutable", "promote")
        tool.run("opt", pb, "--pipeline", "raise-loops,tensor-arrays-to-lists", "-o", lists)
        if any(node.op.startswith("TensorArray") for node in read_graph(lists).node):
            raise CheckError("an array is left")
        for path in pb, lists:
            graph = FrozenGraph(path, report)
            for x, y in zip(FEEDS, expected, strict=True):
                require_same_array(f"y of {path.name}", y, graph({"x": x})["y"], 1e-5)

        exported = tool.run("export", model, "--mutable", "promote", "--json", "-o", onnx)
        slots, session = json.loads(exported)["state"], onnxruntime.InferenceSession(onnx)
        state: dict[str, Any] = {}
        for x, y in zip(FEEDS, expected, strict=True):
            actual, *rest = session.run(["y", *(it["output"] for it in slots)], {"x": x} | state)
            state = {it["input"]: value for it, value in zip(slots, rest, strict=True)}
            require_same_array("the exported y", y, actual, 1e-5)


def check_refused(tool: Tool, compute: Compute) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        save(compute, Path(scratch))
        done = tool.attempt("export", Path(scratch, "model"), "-o", Path(scratch, "m.onnx"))
    if "a TensorArray cannot become a list" not in done.stderr:
        raise CheckError(f"export exited with {done.returncode}: {done.stderr}")


def main() -> int:
    args = argument_parser(__doc__).parse_args()
    v1.disable_control_flow_v2()
    checks = [(name, partial(check, args.tool, each)) for name, each in GRAPHS.items()]
    checks += [(name, partial(check_refused, args.tool, each)) for name, each in REFUSED.items()]
    return run_checks(checks, args.only)


if __name__ == "__main__":
    sys.exit(main())
