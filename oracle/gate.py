"""Runs the CI job of docs/gates.md, as it is written there, on models that TensorFlow saves."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import support
from support import ROOT, CheckError, Tool, tf

Effect = Callable[[tf.Module], object]


@dataclass(frozen=True)
class Candidate:
    """How a model differs from the released one, and what the job must say of it."""

    status: int
    says: str
    weight: float = 1.0
    input_key: str = "x"
    in_signature: Effect = lambda _: None
    in_other_function: Effect = lambda _: None


@tf.function(input_signature=[tf.TensorSpec([], tf.string)])
def read(path: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_number(tf.io.read_file(path))


def write_file(_: tf.Module) -> object:
    return tf.io.write_file("log", "called")


def save_tensor(model: tf.Module) -> object:
    return tf.raw_ops.SaveV2(
        prefix="copy", tensor_names=["w"], shape_and_slices=[""], tensors=[model.weight]
    )


def read_beside_asset(model: tf.Module) -> object:
    return read(model.offset.asset_path + ".old")


CANDIDATES = {
    "the same": Candidate(0, "Same"),
    "retrained": Candidate(0, "Retrained", weight=2.0),
    "another input": Candidate(1, "Interface", input_key="z"),
    "a NaN": Candidate(1, "non-finite", weight=float("nan")),
    "a file write": Candidate(1, "file-writes", in_signature=write_file),
    "a file write that no signature runs": Candidate(1, "WriteFile", in_other_function=write_file),
    "a save in the signature": Candidate(1, "SaveV2", in_signature=save_tensor),
    "a save in another function": Candidate(1, "SaveV2", in_other_function=save_tensor),
    "a read of what is no asset": Candidate(1, "file-reads", in_signature=read_beside_asset),
}


def save(folder: Path, candidate: Candidate) -> None:
    """Every model reads an asset, in a call within a branch and in a loop, and prints."""
    asset = folder.with_name("offset.txt")
    asset.write_text("0.5")
    model = tf.Module()
    model.weight = tf.Variable([candidate.weight, 3.0], name="weight")
    model.offset = tf.saved_model.Asset(str(asset))

    def serve(x: tf.Tensor) -> dict[str, tf.Tensor]:
        candidate.in_signature(model)
        tf.print(x)
        offset = tf.cond(x[0] > 0, lambda: read(model.offset), lambda: 0.0)
        (x,) = tf.while_loop(lambda x: x[0] < 9, lambda x: [x + read(model.offset)], [x])
        return {"y": x * model.weight + offset}

    def other() -> tf.Tensor:
        candidate.in_other_function(model)
        return tf.io.read_file(model.offset)

    model.other = tf.function(other, [])
    signature = tf.function(serve, [tf.TensorSpec([2], name=candidate.input_key)])
    tf.saved_model.save(model, str(folder), signature)


def check(tool: Tool, candidate: Candidate) -> None:
    job = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/gates.md").read_text("utf-8"), re.DOTALL)[0]
    environment = os.environ | {"PATH": f"{tool.path.parent}{os.pathsep}{os.environ['PATH']}"}
    with tempfile.TemporaryDirectory() as scratch:
        save(Path(scratch, "released"), CANDIDATES["the same"])
        save(Path(scratch, "candidate"), candidate)
        done = subprocess.run(
            ["sh", "-c", job],
            cwd=scratch,
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )
    if done.returncode != candidate.status or candidate.says not in done.stdout:
        raise CheckError(f"the job exited with {done.returncode}:\n{done.stdout}{done.stderr}")


def main() -> int:
    args = support.argument_parser(__doc__).parse_args()
    checks = ((name, partial(check, args.tool, each)) for name, each in CANDIDATES.items())
    return support.run_checks(checks, args.only)


if __name__ == "__main__":
    sys.exit(main())
