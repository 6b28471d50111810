"""Checks that both of TensorFlow's loaders serve the output of `freeze --to saved-model`."""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from support import (
    FIXTURES,
    Check,
    CheckError,
    Report,
    Tool,
    argument_parser,
    np,
    require_same_outputs,
    run_checks,
    tf,
)

v1 = tf.compat.v1
Feeds = dict[str, Any]
Call = Callable[[Feeds], dict[str, Any]]

CALLS = 3


def by_session(folder: Path, tags: list[str], key: str) -> Call:
    """A signature, as the TensorFlow 1 loader serves it."""
    session = v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        signature = v1.saved_model.load(session, tags, str(folder)).signature_def[key]
    inputs, outputs = (
        {name: find_tensor(info, session.graph) for name, info in infos.items()}
        for infos in (signature.inputs, signature.outputs)
    )
    return lambda feeds: session.run(outputs, {inputs[name]: feeds[name] for name in feeds})


def find_tensor(info: Any, graph: tf.Graph) -> Any:
    return v1.saved_model.get_tensor_from_tensor_info(info, graph)


def by_function(folder: Path, tags: list[str], key: str) -> Call:
    """A signature, as `tf.saved_model.load` serves it."""
    model = tf.saved_model.load(str(folder), tags)
    return lambda feeds: model.signatures[key](**{k: tf.constant(v) for k, v in feeds.items()})


LOADERS = {"session": by_session, "function": by_function}


def flattened(outputs: dict[str, Any]) -> dict[str, Any]:
    def parts(value: Any) -> list[Any]:
        if isinstance(value, v1.ragged.RaggedTensorValue):
            return [value.values, value.row_splits]
        return list(tf.nest.flatten(value, expand_composites=True))

    return {f"{key}.{i}": part for key in outputs for i, part in enumerate(parts(outputs[key]))}


def make_feeds(case: dict[str, Any]) -> Feeds:
    def make(feed: dict[str, Any]) -> np.ndarray:
        if "value" in feed:
            return np.array(feed["value"], object if feed["dtype"] == "string" else feed["dtype"])
        drawn = np.random.default_rng(0).uniform(feed["low"], feed["high"], feed["shape"])
        return drawn.astype(feed["dtype"])

    return {key: make(feed) for key, feed in case["feeds"].items()}


def carrying_state(call: Call, state: Feeds) -> Call:
    def stateful(feeds: Feeds) -> dict[str, Any]:
        outputs = dict(call(feeds | state))
        state.update({key: outputs.pop(f"{key}/next") for key in state})
        return outputs

    return stateful


def served(loader: str, folder: Path, tags: list[str], report: Report) -> Call:
    call = LOADERS[loader](folder, tags, report["signature"])
    if not report["state"]:
        return call
    state = dict(LOADERS[loader](folder, tags, "initial_state")({}))
    if set(state) != {each["key"] for each in report["state"]}:
        raise CheckError(f"the initial state has the keys {sorted(state)}")
    return carrying_state(call, state)


def compare(
    tool: Tool, model: Path, tags: list[str], key: str, feeds: Feeds, *flags: object
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "frozen")
        chosen = "--tags", ",".join(tags), "--signature", key
        report = tool.freeze(model, out, "--to", "saved-model", *chosen, *flags)
        for loader, load in LOADERS.items():
            original, frozen = load(model, tags, key), served(loader, out, tags, report)
            for _ in range(CALLS):
                require_same_outputs(flattened(original(feeds)), flattened(frozen(feeds)), 1e-6)


def check_fixture(tool: Tool, name: str, *flags: object) -> None:
    case = json.loads((FIXTURES / name / "case.json").read_text(encoding="utf-8"))
    model = FIXTURES / name / case["model"]
    compare(tool, model, case["tags"], case["signature"], make_feeds(case), *flags)


def check_bare_graph(tool: Tool) -> None:
    model, x = FIXTURES / "v1-ref/model.ckpt.meta", np.ones((2, 4), np.float32)
    with v1.Session(graph=tf.Graph()) as session, tempfile.TemporaryDirectory() as out:
        v1.train.import_meta_graph(str(model)).restore(session, str(model.with_suffix("")))
        expected = {"y": session.run("y:0", {"x:0": x})}
        tool.freeze(model, Path(out), "--to", "saved-model", "--outputs", "y:0")
        actual = by_session(Path(out), ["serve"], "serving_default")({"x": x})
        require_same_outputs(expected, actual)


def check_composites(tool: Tool) -> None:
    """TensorFlow 2 keeps sparse and ragged outputs whole."""
    module = tf.Module()
    module.scale = tf.Variable(3.0)

    @tf.function(input_signature=[tf.TensorSpec([2, 2], name="x")], autograph=False)
    def serve(x: tf.Tensor) -> dict[str, Any]:
        y = x * module.scale
        return {"sparse": tf.sparse.from_dense(y), "ragged": tf.RaggedTensor.from_tensor(y, [1, 2])}

    with tempfile.TemporaryDirectory() as model:
        tf.saved_model.save(module, model, {"parts": serve})
        compare(tool, Path(model), ["serve"], "parts", {"x": np.eye(2, dtype=np.float32)})


def check_v1_model(tool: Tool, mode: str) -> None:
    """Other tags, a sparse input, a ref output, and both a table and a variable to initialise."""
    tags, method = ["gpu", "serve"], "tensorflow/serving/regress"
    with tempfile.TemporaryDirectory() as scratch:
        model, out = Path(scratch, "model"), Path(scratch, "frozen")
        with v1.Session(graph=tf.Graph()) as session:
            ids = v1.sparse_placeholder(tf.int64, name="ids")
            entries = tf.lookup.KeyValueTensorInitializer([1, 2], [0.5, 8.0], tf.int64, tf.float32)
            found = v1.lookup.StaticHashTable(entries, -1.0).lookup(ids.values)
            total = v1.Variable(2.0, name="sums/total", use_resource=False)
            y = v1.assign_add(total, tf.reduce_sum(found))
            session.run(total.initializer)
            info = v1.saved_model.build_tensor_info
            signature = v1.saved_model.build_signature_def(
                {"ids": info(ids)}, {"y": info(y)}, method
            )
            builder = v1.saved_model.Builder(str(model))
            builder.add_meta_graph_and_variables(
                session, tags, {"sum": signature}, main_op=v1.tables_initializer()
            )
            builder.save()
        report = tool.freeze(model, out, "--to", "saved-model", "--mutable", mode)

        parts = {"indices": np.array([[0], [1]]), "values": np.array([2, 1]), "dense_shape": [2]}
        feeds: dict[str, Feeds] = {
            "session": {"ids": v1.SparseTensorValue(**parts)},
            "function": {f"ids_{part}": np.array(value) for part, value in parts.items()},
        }
        for loader in LOADERS:
            call = served(loader, out, tags, report)
            for expected in (10.5, 19.0, 27.5):
                require_same_outputs({"y": np.float32(expected)}, call(feeds[loader]))
        with v1.Session(graph=tf.Graph()) as session:
            kept = v1.saved_model.load(session, tags, str(out)).signature_def["sum"]
        if kept.method_name != method:
            raise CheckError(f"the method is {kept.method_name}")


def checks(tool: Tool) -> Iterator[Check]:
    for name in ("dense", "keras-conv", "control-flow", "vocabulary", "mutable-table"):
        yield name, partial(check_fixture, tool, name)
    yield "keras-conv optimized", partial(check_fixture, tool, "keras-conv", "--optimize")
    for mode in ("keep", "promote"):
        yield f"counter {mode}", partial(check_fixture, tool, "counter", "--mutable", mode)
        yield f"v1 model {mode}", partial(check_v1_model, tool, mode)
    yield "bare graph", partial(check_bare_graph, tool)
    yield "composites", partial(check_composites, tool)


if __name__ == "__main__":
    arguments = argument_parser(__doc__).parse_args()
    sys.exit(run_checks(checks(arguments.tool), arguments.only))
