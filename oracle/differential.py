"""Freezes random stateful programs in every --mutable mode, and compares three successive calls.

A refusal is no failure, so long as 95% of the programs freeze under promote.
"""

import json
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

MODES = ["error", "keep", "promote"]
CALLS = 3
TOLERANCE = 1e-3
LEAST_PROMOTED = 0.95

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
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(folder), {"x": x}, outputs)
    return lambda value: session.run(outputs, {x: value})


def compare(
    tool: Tool, save: Callable[[Random, Path], Original], seed: int, folder: Path
) -> dict[str, str]:
    """Returns the refusal in each mode that has one."""
    random, model, frozen = Random(seed), folder / "model", folder / "frozen.pb"
    original = save(random, model)
    inputs = [vector(random) for _ in range(CALLS)]
    expected = [original(x) for x in inputs]
    refusals, checked = {}, set()
    for mode in MODES:
        done = tool.attempt("freeze", model, "-o", frozen, "--json", "--mutable", mode)
        # A debug build verifies the module after each pass.
        if done.returncode not in (0, 2) or "after the pass" in done.stderr:
            raise CheckError(f"--mutable {mode} broke: {done.stderr}")
        if done.returncode == 2:
            refusals[mode] = done.stderr.strip()
        elif frozen.read_bytes() not in checked:
            checked.add(frozen.read_bytes())
            graph = FrozenGraph(frozen, json.loads(done.stdout))
            for call, (x, outputs) in enumerate(zip(inputs, expected, strict=True), 1):
                try:
                    require_same_outputs(outputs, graph({"x": x}), TOLERANCE)
                except CheckError as error:
                    raise CheckError(f"--mutable {mode}, call {call}: {error}") from None
            graph.session.close()
    return refusals


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--count", type=int, default=500, help="how many programs (default: 500)")
    parser.add_argument("--seed", type=int, default=0, help="the first program's seed")
    parser.add_argument("--v1", action="store_true", help="make TensorFlow 1 graphs instead")
    parser.add_argument("--save", type=Path, help="leave each program in a folder under this one")
    args = parser.parse_args()
    # Functions keep their If and While all the same.
    tf.compat.v1.disable_control_flow_v2()
    frozen: Counter[str] = Counter()

    def check(seed: int) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            folder = args.save / str(seed) if args.save else Path(scratch)
            refusals = compare(args.tool, save_graph if args.v1 else save_function, seed, folder)
        frozen.update(mode for mode in MODES if mode not in refusals)
        for mode, message in refusals.items():
            if mode != "error" or "--mutable" not in message:
                print(f"refused program {seed} under {mode}: {message}", flush=True)

    def check_share() -> None:
        print("froze", ", ".join(f"{frozen[mode]} under {mode}" for mode in MODES))
        if frozen["promote"] < LEAST_PROMOTED * args.count:
            raise CheckError(f"only {frozen['promote']} of {args.count} programs")

    seeds = range(args.seed, args.seed + args.count)
    programs = [(f"program {seed}", partial(check, seed)) for seed in seeds]
    return run_checks([*programs, ("the share that freezes under promote", check_share)], args.only)


if __name__ == "__main__":
    sys.exit(main())
