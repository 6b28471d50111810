"""Times reading models beside TensorFlow: `inspect` of a SavedModel, and parsing a text graph.

Run it with the Python that has TensorFlow. MODEL is a SavedModel folder, such as ResNet-50's.
"""

import sys
import tempfile
from pathlib import Path

import measure

PARSE_IN_PYTHON = """
import sys, time
from google.protobuf import text_format
from tensorflow.core.framework import graph_pb2
start = time.perf_counter()
text_format.Parse(open(sys.argv[1]).read(), graph_pb2.GraphDef())
open(sys.argv[2], "w").write(str(time.perf_counter() - start))
"""


def attr(key: str, value: str) -> str:
    return f'  attr {{\n    key: "{key}"\n    value {{\n      {value}\n    }}\n  }}\n'


def node(name: str, op: str, inputs: list[str], attrs: str) -> str:
    edges = "".join(f'  input: "{source}"\n' for source in inputs)
    return f'node {{\n  name: "{name}"\n  op: "{op}"\n{edges}{attrs}}}\n'


def layer(index: int, source: str) -> str:
    """A dense layer as TensorFlow prints it, with 256 bytes of weights."""
    name, dtype = f"dense_{index}", "type: DT_FLOAT"
    weights = "".join(f"\\{(index + 37 * byte) % 256:03o}" for byte in range(256))
    shape = "tensor_shape { dim { size: 8 } dim { size: 8 } }"
    tensor = f'tensor {{ dtype: DT_FLOAT {shape} tensor_content: "{weights}" }}'
    flags = attr("transpose_a", "b: false") + attr("transpose_b", "b: false")
    return (
        node(f"{name}/kernel", "Const", [], attr("dtype", dtype) + attr("value", tensor))
        + node(f"{name}/MatMul", "MatMul", [source, f"{name}/kernel"], attr("T", dtype) + flags)
        + node(f"{name}/Relu", "Relu", [f"{name}/MatMul"], attr("T", dtype))
    )


def write_text_graph(path: Path, size: int) -> None:
    with path.open("w") as file:
        written = file.write(node("x", "Placeholder", [], attr("dtype", "type: DT_FLOAT")))
        index, source = 0, "x"
        while written < size:
            written += file.write(layer(index, source))
            index, source = index + 1, f"dense_{index}/Relu"


def time_inspect(tool: Path, model: Path, runs: int) -> bool:
    cli = Path(sys.executable).with_name("saved_model_cli")
    ours = measure.median(tool, "inspect", model, runs=runs)
    theirs = measure.median(cli, "show", "--all", "--dir", model, runs=runs)
    ratio = theirs.seconds / ours.seconds
    line = f"inspect: {ours}; saved_model_cli: {theirs}; {ratio:.0f}x faster (target 100)"
    return measure.verdict(line, ratio >= 100)


def time_parsing(tool: Path, megabytes: int, runs: int) -> bool:
    """Ours is all of `convert`; TensorFlow's time is the parse alone, without its start-up."""
    with tempfile.TemporaryDirectory() as scratch:
        text, binary, timing = (Path(scratch, name) for name in ("g.pbtxt", "g.pb", "seconds"))
        write_text_graph(text, megabytes * 1_000_000)
        ours = measure.median(tool, "convert", text, "-o", binary, runs=runs)
        peak = measure.once(sys.executable, "-c", PARSE_IN_PYTHON, text, timing).mib
        theirs = measure.Cost(float(timing.read_text()), peak)
        growth = ours.mib * measure.MIB / text.stat().st_size
    ratio = theirs.seconds / ours.seconds
    line = (
        f"{megabytes} MB of text: {ours}, {growth:.1f}x the file (target 3); "
        f"Python: {theirs}; {ratio:.0f}x faster (target 10)"
    )
    return measure.verdict(line, ratio >= 10 and growth < 3)


def main() -> None:
    parser = measure.arguments(__doc__)
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("--megabytes", type=int, default=100, help="size of the text graph")
    args = parser.parse_args()
    met = [
        time_inspect(args.tool, args.model, args.runs),
        time_parsing(args.tool, args.megabytes, args.runs),
    ]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
