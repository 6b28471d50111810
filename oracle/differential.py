"""Freezes random programs in every --mutable mode, under --optimize and for each --target, and
compares three successive calls in TensorFlow. Even seeds give a tf.function, and odd ones a
TensorFlow 1 graph.

A refusal is no failure, so long as 90% of the programs freeze under promote, and all under keep.
"""

import json
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from programs import SIZE, Author, GraphAuthor, make_scope, traced, vector
from support import (
    CheckError,
    FrozenGraph,
    Tool,
    argument_parser,
    require_same_outputs,
    run_checks,
    tf,
)

FLAGS = [
    *(f"--mutable {mode}" for mode in ("error", "keep", "promote")),
    *(f"--mutable {mode} --optimize" for mode in ("keep", "promote")),
    *(f"--mutable promote --target {name}" for name in ("opencv", "openvino", "onnx", "tflite")),
]
CALLS = 3
TOLERANCE = 1e-3
LEAST_PROMOTED = 0.9
# These errors have the exit status of a refusal, but mean that a pass has broken the module. A
# debug build verifies the module after each pass, and any build verifies its result.
VERIFIER_ERROR = re.compile("after the pass|different frames")

Original = Callable[[list[float]], dict[str, Any]]
"""Calls the program that was saved."""


def save_function(random: Random, folder: Path) -> Original:
    scope, program = make_scope(random, tf.Variable), Author(random).block()
    function = traced(lambda x: {"y": program(scope, x)})
    concrete = function.get_concrete_function(tf.TensorSpec([SIZE], name="x"))
    model = tf.Module()
    model.state = tf.nest.flatten(vars(scope))
    tf.saved_model.save(model, str(folder), signatures=concrete)
    return lambda x: concrete(tf.constant(x))


def save_graph(random: Random, folder: Path) -> Original:
    v1 = tf.compat.v1
    with tf.Graph().as_default():
        scope = make_scope(random, partial(v1.Variable, use_resource=random.random() < 0.3))
        x = v1.placeholder(tf.float32, [SIZE], name="x")
        outputs = {"y": GraphAuthor(random).block()(scope, x)}
        session = v1.Session()
        init_op = v1.tables_initializer()
        session.run([v1.global_variables_initializer(), init_op])
        v1.saved_model.simple_save(session, str(folder), {"x": x}, outputs, init_op)
    return lambda value: session.run(outputs, {x: value})


def call_until_assertion(call: Original, inputs: list[list[float]]) -> list[dict[str, Any] | None]:
    """The outputs of each call, or None for a failed assertion, which leaves the state unknown."""
    outputs: list[dict[str, Any] | None] = []
    for x in inputs:
        try:
            outputs.append(call(x))
        except tf.errors.InvalidArgumentError as error:
            if "assertion failed" not in error.message:
                raise
            return [*outputs, None]
    return outputs


def compare(tool: Tool, seed: int, folder: Path) -> dict[str, str]:
    """Returns the refusal under each set of flags that has one."""
    random, model, frozen = Random(seed), folder / "model", folder / "frozen.pb"
    original = (save_graph if seed % 2 else save_function)(random, model)
    inputs = [vector(random) for _ in range(CALLS)]
    expected = call_until_assertion(original, inputs)
    refusals, checked = {}, set()
    for flags in FLAGS:
        done = tool.attempt("freeze", model, "-o", frozen, "--json", *flags.split())
        if done.returncode not in (0, 2) or VERIFIER_ERROR.search(done.stderr):
            raise CheckError(f"{flags} broke: {done.stderr}")
        if done.returncode == 2:
            refusals[flags] = done.stderr.strip()
        elif frozen.read_bytes() not in checked:
            checked.add(frozen.read_bytes())
            wanted = expected
            if "--target" in flags:
                # A target's graph has no assertions, so stop before the call in which one fails.
                wanted = [outputs for outputs in expected if outputs is not None]
            try:
                compare_calls(FrozenGraph(frozen, json.loads(done.stdout)), inputs, wanted)
            except (CheckError, ValueError, tf.errors.OpError) as error:
                raise CheckError(f"{flags}: {error}") from None
    return refusals


def compare_calls(
    graph: FrozenGraph, inputs: list[list[float]], expected: list[dict[str, Any] | None]
) -> None:
    with graph.session:
        actual = call_until_assertion(lambda x: graph({"x": x}), inputs[: len(expected)])
    for call, (wanted, found) in enumerate(zip(expected, actual, strict=False), 1):
        if wanted and found:
            require_same_outputs(wanted, found, TOLERANCE)
        elif wanted or found:
            raise CheckError(f"in call {call}, an assertion {'fails' if wanted else 'is lost'}")


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--count", type=int, default=500, help="how many programs (default: 500)")
    parser.add_argument("--seed", type=int, default=0, help="the first program's seed")
    parser.add_argument("--save", type=Path, help="leave each program in a folder under this one")
    args = parser.parse_args()
    # Functions keep their If and While all the same.
    tf.compat.v1.disable_control_flow_v2()
    frozen: Counter[str] = Counter()

    def check(seed: int) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            folder = args.save / str(seed) if args.save else Path(scratch)
            refusals = compare(args.tool, seed, folder)
        frozen.update(flags for flags in FLAGS if flags not in refusals)
        if "--mutable keep" in refusals:
            raise CheckError(refusals["--mutable keep"])
        if "--mutable promote" in refusals:
            print(f"program {seed}: {refusals['--mutable promote'].splitlines()[0]}", flush=True)

    def check_share() -> None:
        for flags in FLAGS:
            print(f"froze {frozen[flags]} under {flags}")
        if frozen["--mutable promote"] < LEAST_PROMOTED * args.count:
            raise CheckError(f"only {frozen['--mutable promote']} of {args.count} programs")

    seeds = range(args.seed, args.seed + args.count)
    programs = [(f"program {seed}", partial(check, seed)) for seed in seeds]
    return run_checks([*programs, ("the share that freezes under promote", check_share)], args.only)


if __name__ == "__main__":
    sys.exit(main())
