"""Checks that each op that we decompose gives the numbers of its TensorFlow kernel."""

import itertools
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from support import (
    CheckError,
    Tool,
    argument_parser,
    open_session,
    read_graph,
    require_same_outputs,
    run_checks,
    tf,
)

SHAPE = (5, 3)
PIPELINES = ["decompose-resource-ops", "sequence,decompose-resource-ops,unsequence"]
TOLERANCES = {"float16": 2e-2, "float32": 1e-5, "float64": 1e-12, "complex64": 1e-5}

random = np.random.default_rng(0)


@dataclass
class Case:
    op: str
    variables: dict[str, Any]
    """The starting value behind each input that is a handle."""
    arguments: dict[str, Any]
    """The other inputs, and the attributes. An array is fed, with no shape known."""
    in_loop: bool = False

    def __str__(self) -> str:
        def show(value: Any) -> str:
            is_array = isinstance(value, np.ndarray)
            return f"{value.dtype}{list(value.shape)}" if is_array else str(value)

        given = ", ".join(f"{k}={show(v)}" for k, v in (self.variables | self.arguments).items())
        return f"{self.op}({given})" + " in a loop" * self.in_loop


def sample(shape: tuple[int, ...], dtype: str, low: float = -2, high: float = 2) -> np.ndarray:
    if dtype.startswith("int"):
        return (random.integers(1, 40, shape) * random.choice([-1, 1], shape)).astype(dtype)
    return np.asarray(random.uniform(low, high, shape)).astype(dtype)


def signature(op: str) -> Any:
    return tf.Graph().op_def_for_type(op)


def optimizer(op: str, dtype: str, **settings: Any) -> Case:
    case = Case(op, {}, {})
    rows = (3, SHAPE[1]) if "Sparse" in op else SHAPE
    for arg in signature(op).input_arg:
        if arg.type == tf.resource.as_datatype_enum:
            # Sums of squares are positive, and at least the square of their mean.
            is_signed = arg.name in ("var", "m", "mg", "mom", "linear", "gradient_accumulator")
            case.variables[arg.name] = sample(SHAPE, dtype, *((-1, 1) if is_signed else (2, 3)))
        elif arg.name in ("grad", "delta"):
            case.arguments[arg.name] = sample(rows, dtype)
        else:
            fixed = {"indices": [4, 0, 2], "global_step": np.array(3, np.int64), "lr_power": -0.5}
            case.arguments[arg.name] = fixed.get(arg.name, sample((), dtype, 0.1, 0.9))
    case.arguments |= settings
    return case


def optimizers() -> Iterator[Case]:
    prefixes = ("ResourceApply", "ResourceSparseApply")
    for op in (name for name in dir(tf.raw_ops) if name.startswith(prefixes)):
        attrs, inputs = signature(op).attr, {arg.name for arg in signature(op).input_arg}
        flags = [attr.name for attr in attrs if attr.type == "bool" and attr.name != "use_locking"]
        for dtype, value in itertools.product(["float32", "float64"], [False, True][not flags :]):
            yield optimizer(op, dtype, **dict.fromkeys(flags, value))
        for name, number in [("l1", 0.0), ("l1", 5.0), ("lr_power", -0.3)]:
            if name in inputs:
                yield optimizer(op, "float32", **{name: number})
    yield optimizer("ResourceApplyAdam", "float16")
    yield optimizer("ResourceApplyAdam", "complex64")


def scatters() -> Iterator[Case]:
    layouts: list[tuple[Any, tuple[int, ...]]] = [
        ([3, 0, 3], (3, 3)),
        ([[1, 2], [2, 4]], (2, 2, 3)),
        ([1, 1], ()),
        (2, (3,)),
        ([], (0, 3)),
    ]
    for dtype in ["float32", "int32"]:
        for kind, (indices, shape) in itertools.product(
            ["Update", "Add", "Sub", "Mul", "Div", "Min", "Max"], layouts
        ):
            given = {"indices": np.array(indices, np.int64), "updates": sample(shape, dtype)}
            yield Case(f"ResourceScatter{kind}", {"resource": sample(SHAPE, dtype) * 50}, given)
        for kind, (indices, shape) in itertools.product(
            ["Update", "Add", "Sub", "Min", "Max"],
            [([[3], [0], [3]], (3, 3)), ([[1, 2], [4, 0]], (2,))],
        ):
            given = {"indices": np.array(indices, np.int32), "updates": sample(shape, dtype)}
            yield Case(f"ResourceScatterNd{kind}", {"ref": sample(SHAPE, dtype)}, given)
    words = {"indices": [1], "updates": np.array(b"new", object)}
    yield Case("ResourceScatterUpdate", {"resource": np.array([b"a", b"b"], object)}, words)


def slices_and_gathers() -> Iterator[Case]:
    table = sample(SHAPE, "float32")
    for bounds, masks, shape in [
        (([1], [5], [2]), {}, (2, 3)),
        (([0, 1], [0, 2], [-1, 1]), {"begin_mask": 1, "end_mask": 1, "shrink_axis_mask": 2}, (5,)),
        (([0, 0], [0, 2], [1, 1]), {"ellipsis_mask": 1}, (5, 2)),
        (([1], [3], [1]), {}, (3,)),
        (([1], [3], [1]), {}, ()),
    ]:
        given = dict(zip(["begin", "end", "strides"], bounds, strict=True))
        value = {"value": sample(shape, "float32")}
        yield Case("ResourceStridedSliceAssign", {"ref": table}, given | masks | value)
    for op, indices, more in [
        ("ResourceGather", [[4, 0], [1, 1]], {}),
        ("ResourceGather", 3, {}),
        ("ResourceGather", [[0], [2], [1], [1], [0]], {"batch_dims": 1}),
        ("ResourceGatherNd", [[4, 1], [0, 2]], {}),
    ]:
        lookup: dict[str, Any] = {"indices": np.array(indices, np.int32), "dtype": tf.float32}
        yield Case(op, {"resource": table}, lookup | more)
    for out_type in [tf.int32, tf.int64]:
        yield Case("VariableShape", {"input": table}, {"out_type": out_type})


def counters() -> Iterator[Case]:
    for op, dtype in itertools.product(
        ["AssignAddVariableOp", "AssignSubVariableOp"], ["float32", "int64", "complex64"]
    ):
        yield Case(op, {"resource": sample(SHAPE, dtype)}, {"value": sample(SHAPE, dtype)})
    for start in [6, 7]:
        count = {"resource": np.array(start, np.int32)}
        yield Case("ResourceCountUpTo", count, {"limit": 7, "T": tf.int32})
    # The low half of the counter carries past zero, but not past the largest signed number.
    for low in [5, -100, 2**63 - 100]:
        state = {"resource": np.array([low, 7, 11], np.int64)}
        yield Case("RngReadAndSkip", state, {"alg": 1, "delta": np.array(3, np.uint64)})
        yield Case("RngSkip", state, {"algorithm": 1, "delta": np.array(3, np.int64)})
    draw = {"algorithm": 1, "shape": [2, 5]}
    for op in ["Uniform", "StandardNormalV2", "TruncatedNormal", "UniformFullInt"]:
        yield Case(f"Stateful{op}", state, draw)
    yield Case("StatefulUniformInt", state, draw | {"minval": 3, "maxval": 90})


def cases() -> Iterator[Case]:
    yield from itertools.chain(optimizers(), scatters(), slices_and_gathers(), counters())
    for case in [optimizer("ResourceApplyAdam", "float32"), next(scatters()), next(counters())]:
        case.in_loop = True
        yield case


def build(case: Case) -> tuple[tf.compat.v1.GraphDef, dict[str, Any], dict[str, str]]:
    """A graph that sets the variables, runs the op and reads them; its feeds and its fetches."""
    with tf.Graph().as_default() as graph:
        arguments, feeds, starts = dict(case.arguments), {}, []
        for name, value in case.arguments.items():
            if isinstance(value, np.ndarray):
                arguments[name] = tf.compat.v1.placeholder(tf.as_dtype(value.dtype))
                feeds[arguments[name].name] = value
        for name, value in case.variables.items():
            arguments[name] = tf.raw_ops.VarHandleOp(
                dtype=tf.as_dtype(value.dtype), shape=value.shape, shared_name=name
            )
            starts.append(tf.raw_ops.AssignVariableOp(resource=arguments[name], value=value))
        run = partial(getattr(tf.raw_ops, case.op), **arguments)

        def step(count: tf.Tensor) -> tf.Tensor:
            with tf.control_dependencies([count]), tf.control_dependencies([run()]):
                return count + 1

        with tf.control_dependencies(starts):
            done = tf.while_loop(lambda count: count < 3, step, [0])[0] if case.in_loop else run()
        fetches = {"result": done.name} if isinstance(done, tf.Tensor) else {}
        with tf.control_dependencies([done]):
            for name, value in case.variables.items():
                dtype = tf.as_dtype(value.dtype)
                fetches[name] = tf.raw_ops.ReadVariableOp(
                    resource=arguments[name], dtype=dtype
                ).name
    return graph.as_graph_def(), feeds, fetches


def evaluate(
    graph: tf.compat.v1.GraphDef, feeds: dict[str, Any], fetches: dict[str, str]
) -> dict[str, Any]:
    try:
        with open_session(graph) as session:
            return dict(session.run(fetches, feeds))
    except tf.errors.OpError as error:
        if "Reached limit" not in error.message:
            raise
        return {"reached the limit": True}


def check(tool: Tool, case: Case) -> None:
    graph, feeds, fetches = build(case)
    expected = evaluate(graph, feeds, fetches)
    tolerance = TOLERANCES.get(next(iter(case.variables.values())).dtype.name, 0)
    with tempfile.TemporaryDirectory() as scratch:
        fused, plain = Path(scratch, "fused.pb"), Path(scratch, "plain.pb")
        fused.write_bytes(graph.SerializeToString())
        for pipeline in PIPELINES[: 1 if case.in_loop else None]:
            tool.run("opt", fused, "--pipeline", pipeline, "-o", plain)
            decomposed = read_graph(plain)
            if any(node.op == case.op for node in decomposed.node):
                raise CheckError("it was not decomposed")
            require_same_outputs(expected, evaluate(decomposed, feeds, fetches), tolerance)


def main() -> int:
    args = argument_parser(__doc__).parse_args()
    tf.compat.v1.disable_control_flow_v2()
    return run_checks(((str(case), partial(check, args.tool, case)) for case in cases()), args.only)


if __name__ == "__main__":
    sys.exit(main())
