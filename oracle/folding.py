"""Holds constant folding and shape inference to TensorFlow's kernels, on seeded and edge values.

graphfrost may decline to fold a case. If it folds one, it must give TensorFlow's bits, and it must
not fold one that TensorFlow rejects. Each op that it knows must be folded at least once.
"""

import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from folding_cases import Case, doubtful_cases, shape_cases, value_cases
from support import (
    ROOT,
    Check,
    CheckError,
    Tool,
    argument_parser,
    read_graph,
    require_same_array,
    run_checks,
    tf,
)

Outcome = tuple[Case, list[np.ndarray] | None, list[np.ndarray | None]]
"""A case, TensorFlow's results unless it rejects the case, and those that graphfrost folded."""


def known_ops() -> set[str]:
    """The ops that the manual lists as folded. Another pass removes `Identity`."""
    table = (ROOT / "docs/ops.md").read_text().split("<!--")[1]
    return set(re.findall(r"`(\w+)`", table)) - {"Identity"}


def call(case: Case, tensor: Any) -> list[Any]:
    """Runs the op on `tensor(array)` for each of its operands."""

    def convert(value: Any) -> Any:
        if isinstance(value, list) and value and isinstance(value[0], np.ndarray):
            return [tensor(each) for each in value]
        return tensor(value) if isinstance(value, np.ndarray) else value

    arguments = {key: convert(value) for key, value in case.arguments.items()}
    return list(tf.nest.flatten(getattr(tf.raw_ops, case.op)(**arguments)))


def results_of(case: Case) -> list[np.ndarray] | None:
    """What TensorFlow computes, or None if it rejects the case."""
    if not is_importable(case):
        return None
    try:
        return [np.asarray(result.numpy()) for result in call(case, tf.constant)]
    except tf.errors.OpError:
        return None


def is_importable(case: Case) -> bool:
    """Whether the op's shape function, which TensorFlow runs on import, takes the case."""
    with tf.Graph().as_default():
        try:
            call(case, tf.constant)
        except (TypeError, ValueError):
            return False
    return True


def fold(tool: Tool, cases: Iterator[Case], measure: bool) -> list[Outcome]:
    """Folds all cases in one graph: their results or, if `measure`, each size of those.

    TensorFlow builds the graph on placeholders of unknown shape, so that it takes any case. Those
    then become constants. For `measure`, floats stay placeholders, some with a size left unknown.
    """
    rng = np.random.default_rng(0)
    operands: dict[str, np.ndarray] = {}
    # The operands of rejected cases keep every size, since an unknown one could hide the clash.
    static: set[str] = set()

    def placeholder(value: np.ndarray, is_static: bool) -> Any:
        tensor = tf.compat.v1.placeholder(tf.as_dtype(value.dtype), name=f"in{len(operands)}")
        operands[tensor.op.name] = value
        if is_static:
            static.add(tensor.op.name)
        return tensor

    planned = []
    expectations = [(case, results_of(case)) for case in cases]
    with tf.Graph().as_default() as graph:
        for case, expected in expectations:
            # TensorFlow itself folds the shape of an op that would only fail as it runs.
            if measure and expected is None and is_importable(case):
                continue
            try:
                results = call(case, partial(placeholder, is_static=expected is None))
            except (TypeError, ValueError):
                continue
            if measure and expected is None:
                results = [tf.raw_ops.Rank(input=result) for result in results]
            elif measure and expected is not None:
                sizes = [(tf.shape(r), e.shape) for r, e in zip(results, expected, strict=True)]
                results = [tf.gather(s, axis) for s, dims in sizes for axis in range(len(dims))]
                expected = [np.array(size, np.int32) for _, dims in sizes for size in dims]
            planned.append((case, expected, [tf.identity(each).op.name for each in results]))

    graph_def = graph.as_graph_def()
    for node in (node for node in graph_def.node if node.name in operands):
        value = operands[node.name]
        if measure and value.dtype == np.float32:
            chance = 0 if node.name in static else 0.15
            dims = [None if rng.random() < chance else size for size in value.shape]
            node.attr["shape"].shape.CopyFrom(tf.TensorShape(dims).as_proto())
        else:
            node.op = "Const"
            del node.attr["shape"]
            node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "graph.pb")
        path.write_bytes(graph_def.SerializeToString())
        # `freeze` refuses a graph in which a shape rule finds a clash. It must take these cases.
        sound = [names[0] for _, expected, names in planned if expected and names]
        outputs = ["--outputs", ",".join(sound)]
        tool.run("freeze", path, "--optimize", *outputs, "-o", Path(scratch, "frozen.pb"))
        tool.run("opt", path, "--pipeline", "fold-constants", "-o", Path(scratch, "folded.pb"))
        nodes = {node.name: node for node in read_graph(Path(scratch, "folded.pb")).node}

    def folded(name: str) -> np.ndarray | None:
        source = nodes[nodes[name].input[0].split(":")[0]]
        return tf.make_ndarray(source.attr["value"].tensor) if source.op == "Const" else None

    return [(case, expected, list(map(folded, names))) for case, expected, names in planned]


def check(outcomes: list[Outcome]) -> None:
    if all(result is None for _, _, results in outcomes for result in results):
        raise CheckError(f"none of its {len(outcomes)} cases was folded")
    for case, expected, results in outcomes:
        for index, result in enumerate(results):
            if result is None:
                continue
            if expected is None:
                raise CheckError(f"folded {case.arguments}, which TensorFlow rejects")
            wanted = expected[index].astype(object) if result.dtype == object else expected[index]
            require_same_array(f"result {index} of {case.arguments}", wanted, result)


def checks(tool: Tool, seed: int) -> Iterator[Check]:
    kinds = {
        "values": value_cases,
        "shapes": lambda rng: chain(shape_cases(rng), doubtful_cases(rng)),
    }
    for kind, cases in kinds.items():
        measure = kind == "shapes"
        by_op: dict[str, list[Outcome]] = defaultdict(list)
        if not measure:
            # So that an op with no cases fails.
            by_op.update({op: [] for op in sorted(known_ops())})
        for outcome in fold(tool, cases(np.random.default_rng(seed)), measure):
            by_op[outcome[0].op].append(outcome)
        for op, outcomes in by_op.items():
            yield f"{kind} {op}", partial(check, outcomes)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    return run_checks(checks(args.tool, args.seed), args.only)


if __name__ == "__main__":
    sys.exit(main())
