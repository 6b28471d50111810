"""Checks that TensorFlow computes the original's numbers from `freeze --external-weights`.

The weights are larger than TensorFlow folds into constants, since only then does a kernel get the
read-only mapping itself. A kernel that writes in it crashes this script.
"""

import contextlib
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from support import (
    Check,
    CheckError,
    FrozenGraph,
    Tool,
    argument_parser,
    np,
    require_same_outputs,
    run_checks,
    tf,
)

SIZE = 1700
Body = Callable[[tf.Variable, tf.Tensor], tf.Tensor]


def product(w: tf.Variable, x: tf.Tensor) -> tf.Tensor:
    return tf.matmul(x[:2], w)


def gather(w: tf.Variable, x: tf.Tensor) -> tf.Tensor:
    return tf.gather(w, tf.argmax(x[:3], 1)) + 1


def einsum(w: tf.Variable, x: tf.Tensor) -> tf.Tensor:
    return tf.einsum("ab,cb->ac", x[:2], w)


def in_place(w: tf.Variable, x: tf.Tensor) -> tf.Tensor:
    return w * x


def in_loop(w: tf.Variable, x: tf.Tensor) -> tf.Tensor:
    return tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, w - y), (0, x))[1]


def in_branches(w: tf.Variable, x: tf.Tensor) -> tf.Tensor:
    return tf.cond(x[0, 0] > 0, lambda: product(w, x), lambda: -product(w, x))


def compiled(w: tf.Variable, x: tf.Tensor) -> tf.Tensor:
    return tf.function(lambda x: product(w, x), jit_compile=True, autograph=False)(x)


def written(w: tf.Variable, x: tf.Tensor) -> tf.Tensor:
    return w.assign_add(x).read_value()


def compare(tool: Tool, body: Body, files: int, *flags: str) -> None:
    random = np.random.default_rng(0)
    w, x = random.standard_normal((2, SIZE, SIZE), np.float32)
    module = tf.Module()
    module.w = tf.Variable(w, name="w")
    spec = tf.TensorSpec([SIZE, SIZE], name="x")
    serve = tf.function(lambda x: {"y": body(module.w, x)}, [spec], autograph=False)
    # The graph names its weights from the working directory.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        tf.saved_model.save(module, "model", serve)
        out = Path("frozen")
        report = tool.freeze(Path("model"), out, "--external-weights", "weights", *flags)
        if (found := len(list(Path("weights").iterdir()))) != files:
            raise CheckError(f"there are {found} files of weights, not {files}")
        loaded = tf.saved_model.load(str(out)) if out.is_dir() else None
        graph = None if loaded else FrozenGraph(out, report)
        for _ in range(2):
            if graph:
                actual = graph({"x": x})
            elif loaded:
                actual = loaded.signatures["serving_default"](x=tf.constant(x))
            require_same_outputs(serve(x), actual, 1e-4)


def checks(tool: Tool) -> Iterator[Check]:
    for body in (product, gather, einsum, in_place, in_loop, in_branches):
        yield body.__name__, partial(compare, tool, body, 1)
    yield "compiled", partial(compare, tool, compiled, 1)
    for mode in ("keep", "promote"):
        yield f"written {mode}", partial(compare, tool, written, 1, "--mutable", mode)
    for body in (product, in_loop):
        yield f"saved model {body.__name__}", partial(compare, tool, body, 1, "--to", "saved-model")


if __name__ == "__main__":
    arguments = argument_parser(__doc__).parse_args()
    sys.exit(run_checks(checks(arguments.tool), arguments.only))
