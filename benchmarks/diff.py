"""Times `diff` beside `convert` on large graphs, and beside `cmp` on large weights.

It builds its inputs with TensorFlow, in a temporary folder that takes three times `--mib`.
"""

import random
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf

import measure

LAYER_MIB = 64


def chain(nodes: int) -> tf.compat.v1.GraphDef:
    """Blocks of five nodes that only their weights tell apart."""
    graph = tf.compat.v1.GraphDef()
    rng = np.random.default_rng(0)

    def add(name: str, op: str, *inputs: str) -> str:
        node = graph.node.add(name=name, op=op, input=inputs)
        node.attr["T" if inputs else "dtype"].type = tf.float32.as_datatype_enum
        return name

    last = add("x", "Placeholder")
    for block in range(nodes // 5):
        scale = add(f"block{block}/scale", "Const")
        graph.node[-1].attr["value"].tensor.CopyFrom(tf.make_tensor_proto(rng.random(4, "float32")))
        product = add(f"block{block}/mul", "Mul", last, add(f"{scale}/read", "Identity", scale))
        last = add(f"block{block}/Tanh", "Tanh", add(f"block{block}/add", "AddV2", product, "x"))
    add("y", "Identity", last)
    return graph


def disguised(graph: tf.compat.v1.GraphDef) -> tf.compat.v1.GraphDef:
    """The same graph in another order, with other names for all but its ends."""
    nodes = random.Random(0).sample(list(graph.node), len(graph.node))
    names = {node.name: f"n{index}" for index, node in enumerate(nodes)} | {"x": "x", "y": "y"}
    other = tf.compat.v1.GraphDef(node=nodes)
    for node in other.node:
        node.name = names[node.name]
        node.input[:] = [names[source] for source in node.input]
    return other


def save_weights(path: Path, mib: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    module = tf.Module()
    module.kernels = [
        tf.Variable(rng.random((4096, 4096), "float32")) for _ in range(mib // LAYER_MIB)
    ]

    def serve(x: tf.Tensor) -> dict[str, tf.Tensor]:
        for kernel in module.kernels:
            x = tf.tanh(x @ kernel)
        return {"y": x}

    signature = tf.function(serve, input_signature=[tf.TensorSpec([None, 4096], name="x")])
    tf.saved_model.save(module, str(path), signatures=signature)


def graphs(tool: Path, folder: Path, nodes: int, runs: int) -> list[bool]:
    graph, base, other = chain(nodes), folder / "base.pb", folder / "other.pb"
    base.write_bytes(graph.SerializeToString())
    convert = [tool, "convert", base, "-o", folder / "out.pb"]
    met = []
    for status, name in enumerate(["renamed and reordered", "one op changed too"]):
        if status:
            graph.node[len(graph.node) // 10 * 5].op = "Relu"
        other.write_bytes(disguised(graph).SerializeToString())
        _, cost, ratio = measure.in_turn(convert, [tool, "diff", base, other], runs, status)
        met.append(measure.verdict(f"diff, {name}: {cost}, {ratio:.1f} times convert", ratio <= 5))
    return met


def weights(tool: Path, folder: Path, mib: int, runs: int) -> list[bool]:
    base, copy, retrained = (folder / name for name in ("base", "copy", "retrained"))
    save_weights(base, mib, seed=0)
    save_weights(retrained, mib, seed=1)
    shutil.copytree(base, copy)
    data = "variables/variables.data-00000-of-00001"
    cmp = ["cmp", base / data, copy / data]
    met = []
    for status, (name, other) in enumerate([("equal weights", copy), ("all retrained", retrained)]):
        _, cost, ratio = measure.in_turn(cmp, [tool, "diff", base, other], runs, status)
        line = f"diff, {name}: {cost}, {ratio:.1f} times cmp"
        met.append(measure.verdict(line, ratio <= 2 and cost.mib <= 64))
    return met


def main() -> int:
    parser = measure.arguments(__doc__)
    parser.add_argument("--nodes", type=int, default=100_000, help="nodes of each graph")
    parser.add_argument("--mib", type=int, default=1280, help="weights of each model")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        met = graphs(args.tool, Path(scratch), args.nodes, args.runs)
        met += weights(args.tool, Path(scratch), args.mib, args.runs)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
