"""Runs each recipe of the manual, as written, on models with each common Keras layer.

A runtime must compute the model's numbers, unless `zoo.py` says that the model is beyond it: then
graphfrost must refuse it and write nothing. Only a recipe's `--input-shape` is changed.
"""

import re
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import zoo
from support import (
    ROOT,
    Check,
    CheckError,
    Tool,
    argument_parser,
    require_same_array,
    run_checks,
    tf,
)

TOLERANCE = 2e-4


@dataclass(frozen=True)
class Recipe:
    command: list[str]
    python: str

    @property
    def target(self) -> str:
        words = self.command
        if words[0] == "export":
            return "iree" if "iree" in self.python else f"export{Path(words[-1]).suffix}"
        return words[words.index("--target") + 1] if "--target" in words else "tensorflow"


def read_recipes() -> list[Recipe]:
    text = "".join((ROOT / "docs" / page).read_text() for page in ("runtimes.md", "export.md"))
    blocks = re.findall(r"```sh\ngraphfrost ([^\n]*)\n```\s+```python\n(.*?)```", text, re.DOTALL)
    return [Recipe(shlex.split(command), python) for command, python in blocks]


def export(sample: zoo.Sample, keras: Any, folder: Path) -> None:
    """Saves the model with random weights, and an input and its output beside it."""
    rng = np.random.default_rng(0)
    keras.backend.clear_session()
    start = keras.Input(sample.shape)
    model = keras.Model(start, sample.build(keras.layers, start))
    for weight in model.weights:
        shape = tuple(weight.shape)
        if re.search("gamma|variance", getattr(weight, "path", weight.name)):
            weight.assign(rng.uniform(0.7, 1.3, shape).astype(np.float32))
        else:
            spread = np.prod(shape[:-1]) ** -0.5 if len(shape) > 1 else 0.2
            weight.assign(rng.normal(0, spread, shape).astype(np.float32))

    holder = tf.Module()
    holder.weights = [
        each if isinstance(each, tf.Variable) else each.value for each in model.variables
    ]
    spec = tf.TensorSpec((None, *sample.shape), name="x")
    serve = tf.function(lambda x: {"y": model(x, training=False)}, input_signature=[spec])
    tf.saved_model.save(holder, folder / "model", signatures=serve)
    x = rng.normal(size=(2, *sample.shape)).astype(np.float32)
    np.savez(folder / "sample.npz", x=x, y=serve(x)["y"])


def check(tool: Tool, recipe: Recipe, sample: zoo.Sample, keras: Any, folder: Path) -> None:
    if not (folder / "sample.npz").exists():
        export(sample, keras, folder)
    x, expected = np.load(folder / "sample.npz").values()
    shape = "x=" + ",".join(map(str, x.shape))
    command = [shape if word.startswith("x=") else word for word in recipe.command]
    (folder / "frozen.pb").unlink(missing_ok=True)
    if recipe.target in sample.beyond:
        done = tool.attempt(*command, cwd=folder)
        if done.returncode != 2 or (folder / "frozen.pb").exists():
            raise CheckError("the model is not refused")
        if f"--target {recipe.target}" not in done.stderr:
            raise CheckError(f"the refusal does not name the target: {done.stderr}")
        return
    tool.run(*command, cwd=folder)
    names = {"x": x}
    with chdir(folder):
        exec(recipe.python, names)
    require_same_array("y", expected, names["y"], TOLERANCE)


def checks(tool: Tool, models: Path) -> Iterator[Check]:
    for name, sample in zoo.SAMPLES.items():
        for release, keras in zoo.RELEASES.items():
            folder = models / f"{release}-{name}"
            for recipe in read_recipes():
                run = partial(check, tool, recipe, sample, keras, folder)
                yield f"{recipe.target} {folder.name}", run


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--models", type=Path, help="keep the models here, for the next run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        models = (args.models or Path(scratch)).resolve()
        return run_checks(checks(args.tool, models), args.only)


if __name__ == "__main__":
    sys.exit(main())
