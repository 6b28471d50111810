"""Checks that variables and tables get what TensorFlow's own loader for each kind of file gives.

Each check writes a model into an empty working directory, freezes it, and compares the outputs.
"""

import contextlib
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from support import (
    Check,
    CheckError,
    FrozenGraph,
    Tool,
    argument_parser,
    read_graph,
    require_same_outputs,
    run_checks,
    tf,
    v1_control_flow,
)

v1 = tf.compat.v1

KEYS = np.array([0, 1, 2], np.int64)
WORDS = np.array([b"a", b"b", b"ab", b"c"], object)
OUT = Path("frozen.pb")


class Net(tf.Module):
    """Variables under awkward names, in a list and under an alias, and a mutable table."""

    def __init__(self, seed: float, anonymous: bool = False) -> None:
        super().__init__()
        self.rows = [tf.Variable([seed, 2 * seed, 3.0]), tf.Variable([1.0, seed, 5.0])]
        self.named = {"a/b.c": tf.Variable(seed + 7.0)}
        self.alias = self.rows[0]
        self.seen = tf.lookup.experimental.MutableHashTable(
            tf.int64, tf.float32, -1, experimental_is_anonymous=anonymous
        )
        self.seen.insert(KEYS[:2], [1.0 * seed, -1.0 * seed])
        self.fixed = [static_table(seed * scale, anonymous) for scale in (10, 100)]

    def serve(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        first = tf.gather(self.rows[0], x) * self.named["a/b.c"]
        found = self.seen.lookup(x) + self.fixed[0].lookup(x) - self.fixed[1].lookup(x)
        return {"first": first, "second": tf.gather(self.rows[1], x) + found}

    def save(self, folder: str, **options: Any) -> None:
        signature = tf.function(self.serve, input_signature=[tf.TensorSpec([3], tf.int64)])
        tf.saved_model.save(self, folder, signature, tf.saved_model.SaveOptions(**options))


def static_table(scale: float, anonymous: bool = False) -> Any:
    entries = tf.lookup.KeyValueTensorInitializer(KEYS[1:], [1.0 * scale, 2.0 * scale])
    return tf.lookup.StaticHashTable(entries, -1.0, experimental_is_anonymous=anonymous)


def require_frozen(tool: Tool, expected: Any, x: np.ndarray, model: str, *flags: str) -> None:
    report = tool.freeze(Path(model), OUT, *flags)
    (key,) = report["inputs"]
    require_same_outputs(expected, FrozenGraph(OUT, report)({key: x}))


def require_refusal(tool: Tool, cause: str, model: str, *flags: str) -> None:
    done = tool.attempt("freeze", model, "-o", OUT, *flags)
    if done.returncode != 2 or cause not in done.stderr:
        raise CheckError(f"exit {done.returncode}, and no word of {cause!r}: {done.stderr}")


def served(folder: str, x: np.ndarray = KEYS) -> dict[str, np.ndarray]:
    model = tf.saved_model.load(folder)
    outputs = model.signatures["serving_default"](tf.constant(x))
    return {key: value.numpy() for key, value in outputs.items()}


def training_checkpoint(tool: Tool, nest: Callable[[Net], Any], skip_saver: bool) -> None:
    Net(1).save("model", experimental_skip_saver=skip_saver)
    trained = Net(1)
    for variable in trained.variables:
        variable.assign_add(tf.ones_like(variable))
    trained.seen.insert(KEYS[2:], [9.0])
    prefix = nest(trained).save("run/ckpt")
    expected = {key: value.numpy() for key, value in trained.serve(tf.constant(KEYS)).items()}
    require_frozen(tool, expected, KEYS, "model", "--checkpoint", prefix)


def twin_models(tool: Tool) -> None:
    Net(1).save("model")
    prefix = tf.train.Checkpoint(teacher=Net(2), student=Net(3)).save("run/ckpt")
    require_refusal(tool, "several objects", "model", "--checkpoint", prefix)


def anonymous_tables(tool: Tool, skip_saver: bool, again: bool) -> None:
    Net(2, anonymous=True).save("model", experimental_skip_saver=skip_saver)
    if again:
        loaded = tf.saved_model.load("model")
        tf.saved_model.save(loaded, "again", loaded.signatures)
    folder = "again" if again else "model"
    require_frozen(tool, served(folder), KEYS, folder)
    tool.run("diff", folder, OUT)
    tool.run("freeze", folder, "--to", "saved-model", "-o", "frozen")
    require_same_outputs(served(folder), served("frozen"))


def one_output(tool: Tool) -> None:
    Net(2).save("model")
    require_frozen(tool, {"first": served("model")["first"]}, KEYS, "model", "--outputs", "first")
    ops = [node.op for node in read_graph(OUT).node]
    if any("Table" in op for op in ops) or ops.count("GatherV2") != 1:
        raise CheckError(f"the other output left {sorted(set(ops))}")


def vocabulary(tool: Tool, text: bytes, anonymous: bool) -> None:
    path = Path("private/words.txt").resolve()
    path.parent.mkdir()
    path.write_bytes(text)
    lines = tf.lookup.TextFileInitializer(str(path), tf.string, -2, tf.int64, -1)
    model = tf.Module()
    model.table = tf.lookup.StaticHashTable(lines, -1, experimental_is_anonymous=anonymous)
    spec = tf.TensorSpec([None], tf.string)
    serve = tf.function(lambda x: {"y": model.table.lookup(x)}, input_signature=[spec])
    tf.saved_model.save(model, "model", serve)
    require_frozen(tool, served("model", WORDS), WORDS, "model")
    if b"private" in OUT.read_bytes():
        raise CheckError("the frozen graph holds the file's old path")


def one_file_in_two_ways(tool: Tool) -> None:
    Path("words.txt").write_text("a,b;1\nb;c,2\n", encoding="utf-8")
    model = tf.Module()
    model.tables = {
        name: tf.lookup.StaticHashTable(
            tf.lookup.TextFileInitializer("words.txt", tf.string, 0, tf.string, 1, delimiter=mark),
            "",
        )
        for name, mark in (("comma", ","), ("semicolon", ";"))
    }
    serve = tf.function(
        lambda x: {name: table.lookup(x) for name, table in model.tables.items()},
        input_signature=[tf.TensorSpec([None], tf.string)],
    )
    tf.saved_model.save(model, "model", serve)
    require_frozen(tool, served("model", WORDS), WORDS, "model")


def keras_model_saved_as_a_module(tool: Tool) -> None:
    """The model's saver restores copies of the variables that the signature reads."""
    x = np.ones((1, 4), np.float32)
    model = tf.keras.Sequential([tf.keras.Input((4,)), tf.keras.layers.Dense(2)])
    serve = tf.function(lambda x: {"y": model(x)}, input_signature=[tf.TensorSpec([1, 4])])
    tf.saved_model.save(model, "model", serve)
    require_frozen(tool, served("model", x), x, "model")
    model.set_weights([weight + 1 for weight in model.get_weights()])
    prefix = tf.train.Checkpoint(model=model).save("run/ckpt")
    require_frozen(tool, {"y": model(x)}, x, "model", "--checkpoint", prefix)


@contextlib.contextmanager
def session() -> Iterator[Any]:
    with tf.Graph().as_default(), v1.Session() as opened:
        yield opened


def imported(meta: str, checkpoint: str) -> dict[str, np.ndarray]:
    with session() as opened:
        v1.train.import_meta_graph(meta).restore(opened, checkpoint)
        opened.run(v1.tables_initializer())
        return {"y": opened.run("y:0", {"x:0": KEYS})}


def meta_graph(tool: Tool, has_saver: bool, by_objects: bool) -> None:
    """The graph has an init op and a second saver, and running either would give other numbers."""
    with session() as opened:
        x = v1.placeholder(tf.int64, [3], name="x")
        a, b = (v1.Variable([value] * 3, name=name) for name, value in (("a", 2.0), ("b", 3.0)))
        tf.identity(tf.gather(a, x) - b + static_table(5).lookup(x), name="y")
        v1.add_to_collection("legacy_init_op", tf.group(a.assign([0.0] * 3)))
        v1.train.Saver({"b": a}, name="warm_start")
        opened.run(v1.global_variables_initializer())
        saver = v1.train.Saver()
        if by_objects:
            prefix = tf.train.Checkpoint(b=a, a=b).write("weights")
        else:
            prefix = saver.save(opened, "./weights", write_meta_graph=False)
        v1.train.export_meta_graph("g.meta", saver_def=saver.saver_def if has_saver else None)
    require_frozen(tool, imported("g.meta", prefix), KEYS, "g.meta", "--outputs", "y")


def filled_in_a_loop(tool: Tool) -> None:
    with v1_control_flow(), session() as opened:
        x = v1.placeholder(tf.int64, [3], name="x")
        table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, -1, checkpoint=False)
        tf.identity(table.lookup(x), name="y")

        def step(i: tf.Tensor) -> tf.Tensor:
            with tf.control_dependencies([table.insert(i, i + 10)]):
                return i + 1

        fill = tf.group(v1.while_loop(lambda i: i < 2, step, [tf.constant(0, tf.int64)]))
        v1.add_to_collection(v1.GraphKeys.TABLE_INITIALIZERS, fill)
        v1.train.export_meta_graph("g.meta")
        opened.run(fill)
        expected = {"y": opened.run("y:0", {x: KEYS})}
    require_frozen(tool, expected, KEYS, "g.meta", "--outputs", "y")


def in_scratch(check: Callable[[], object]) -> None:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        check()


NESTS: dict[str, Callable[[Net], Any]] = {
    "at the root": tf.train.Checkpoint,
    "under a key": lambda net: tf.train.Checkpoint(step=tf.Variable(4), model=net),
    "in a list": lambda net: tf.train.Checkpoint(state={"nets": [net]}, alias=tf.Variable(0.0)),
}
TEXTS = {"plain": b"a\nb\n", "carriage returns": b"a\rb\r\nc\r\r\nb\r"}


def checks(tool: Tool) -> Iterator[Check]:
    for (name, nest), skip_saver in product(NESTS.items(), (False, True)):
        run = partial(training_checkpoint, tool, nest, skip_saver)
        yield f"model {name}, skip_saver={skip_saver}", run
    for (name, text), anonymous in product(TEXTS.items(), (False, True)):
        run = partial(vocabulary, tool, text, anonymous)
        yield f"vocabulary, {name}, anonymous={anonymous}", run
    for has_saver, by_objects in product((False, True), repeat=2):
        run = partial(meta_graph, tool, has_saver, by_objects)
        yield f"meta graph, saver={has_saver} objects={by_objects}", run
    for skip_saver in (False, True):
        run = partial(anonymous_tables, tool, skip_saver, again=False)
        yield f"anonymous tables, skip_saver={skip_saver}", run
    yield (
        "anonymous tables, saved again",
        partial(anonymous_tables, tool, skip_saver=False, again=True),
    )
    for check in (
        twin_models,
        one_output,
        filled_in_a_loop,
        one_file_in_two_ways,
        keras_model_saved_as_a_module,
    ):
        yield check.__name__, partial(check, tool)


if __name__ == "__main__":
    arguments = argument_parser(__doc__).parse_args()
    each = ((name, partial(in_scratch, check)) for name, check in checks(arguments.tool))
    sys.exit(run_checks(each, arguments.only))
