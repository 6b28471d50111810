"""Has the `safetensors` package and NumPy read exported weights, and holds them to TensorFlow's."""

import json
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.numpy

import support
from support import FIXTURES, Check, CheckError, Tool, tf

Arrays = dict[str, np.ndarray]


def read_npz(path: Path) -> Arrays:
    with zipfile.ZipFile(path) as archive:
        if damaged := archive.testzip():
            raise CheckError(f"{damaged} fails its checksum")
    with np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)


def require_exported(tool: Tool, model: Path, saved: Arrays) -> None:
    """Requires that both formats hold `saved`, which is the model's tensors without its strings."""
    in_safetensors = {name: array for name, array in saved.items() if array.dtype != np.complex128}
    in_npz = {
        name: array.astype(np.float32) if array.dtype.name == "bfloat16" else array
        for name, array in saved.items()
    }
    files: list[tuple[str, Callable[[Path], Arrays], Arrays]] = [
        ("w.safetensors", safetensors.numpy.load_file, in_safetensors),
        ("w.npz", read_npz, in_npz),
    ]
    with tempfile.TemporaryDirectory() as scratch:
        for name, read, expected in files:
            tool.run("export", model, "-o", Path(scratch, name))
            support.require_same_outputs(expected, read(Path(scratch, name)))


def check_checkpoint(tool: Tool, model: Path) -> None:
    listed = json.loads(tool.run("inspect", model, "--json"))["checkpoint"]
    reader = tf.train.load_checkpoint(listed["prefix"])
    names = {tensor["key"]: tensor["name"] for tensor in listed["tensors"]}
    keys = [key for key, dtype in reader.get_variable_to_dtype_map().items() if dtype != tf.string]
    require_exported(tool, model, {names[key]: np.asarray(reader.get_tensor(key)) for key in keys})


def check_made(tool: Tool, arrays: Arrays) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, "made")
        tensors = {"words": np.array([b"frost"], object)} | arrays
        tf.raw_ops.SaveV2(
            prefix=str(prefix),
            tensor_names=list(tensors),
            shape_and_slices=[""] * len(tensors),
            tensors=[tf.constant(array) for array in tensors.values()],
        )
        require_exported(tool, prefix, arrays)


def check_frozen(tool: Tool) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        frozen = Path(scratch, "frozen.pb")
        tool.freeze(FIXTURES / "keras-conv/model", frozen)
        nodes = (node for node in support.read_graph(frozen).node if node.op == "Const")
        values = {node.name: tf.make_ndarray(node.attr["value"].tensor) for node in nodes}
        floats = {name: value for name, value in values.items() if value.dtype.kind == "f"}
        require_exported(tool, frozen, floats)


def check_past_4_gib(tool: Tool) -> None:
    """One member is too large for 32 bits, and so the next starts too far in."""
    size, graph = (1 << 30) + 1, tf.Graph()
    with graph.as_default():
        tf.raw_ops.ImmutableConst(
            dtype=tf.float32, shape=[size], memory_region_name="zeros", name="large"
        )
        tf.compat.v1.constant([2.5, 3.5], name="next")
    with tempfile.TemporaryDirectory() as scratch:
        with Path(scratch, "zeros").open("wb") as zeros:
            zeros.truncate(4 * size)
        model, out = Path(scratch, "graph.pb"), Path(scratch, "w.npz")
        model.write_bytes(graph.as_graph_def().SerializeToString())
        tool.run("export", model, "-o", out)
        with np.load(out) as arrays:
            support.require_same_array("next", np.array([2.5, 3.5], np.float32), arrays["next"])
            if arrays.zip.getinfo("large.npy").file_size < 4 * size or arrays.zip.testzip():
                raise CheckError("the large member is cut short or damaged")


def checks(tool: Tool, is_large: bool) -> Iterator[Check]:
    for name in ("dtypes", "keras-conv", "sharded", "mutable-table"):
        yield name, partial(check_checkpoint, tool, FIXTURES / name / "model")
    for name in ("partitioned", "v1-checkpoint"):
        yield name, partial(check_checkpoint, tool, FIXTURES / name / "model.ckpt.meta")
    yield "frozen", partial(check_frozen, tool)
    noise = np.random.default_rng(0).random((1500, 2001), np.float32)
    made: dict[str, Arrays] = {
        "no numbers": {},
        "odd shapes": {"scalar": np.array(3, np.int8), "empty": np.zeros((2, 0)), "row": noise[0]},
        "odd names": dict.fromkeys(["gelée", 'a "b"\n', "a/../b", "c.npy"], noise[0]),
        "shared by threads": {"a": noise, "b": noise.astype(tf.bfloat16.as_numpy_dtype)},
    }
    for name, arrays in made.items():
        yield name, partial(check_made, tool, arrays)
    if is_large:
        yield "past 4 GiB", partial(check_past_4_gib, tool)
        many = {f"w{index}": np.array(index, np.int32) for index in range(2**16 + 1)}
        yield "more members than 16 bits count", partial(check_made, tool, many)


def main() -> int:
    parser = support.argument_parser(__doc__)
    parser.add_argument("--large", action="store_true", help="also pass the limits of plain ZIP")
    args = parser.parse_args()
    return support.run_checks(checks(args.tool, args.large), args.only)


if __name__ == "__main__":
    sys.exit(main())
