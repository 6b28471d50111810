"""Shows that cost follows the graph: ten times the nodes may cost twelve times the time and memory.

Runs `freeze`, `convert`, `inspect` and `diff` on deep, wide and function-heavy graphs.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import measure

MOST_GROWTH = 12
MOST_MIB_TO_FREEZE = 1024
FLOAT = 'attr { key: "T" value { type: DT_FLOAT } }'
DTYPE = 'attr { key: "dtype" value { type: DT_FLOAT } }'
# Every graph scales its input by this checkpoint's one int32 variable.
CHECKPOINT = measure.ROOT / "fixtures/v1-ref/model.ckpt"
START = f"""
node {{ name: "x" op: "Placeholder" {DTYPE} }}
node {{ name: "steps" op: "VariableV2" attr {{ key: "dtype" value {{ type: DT_INT32 }} }}
        attr {{ key: "shape" value {{ shape {{}} }} }} }}
node {{ name: "w" op: "Cast" input: "steps" attr {{ key: "SrcT" value {{ type: DT_INT32 }} }}
        attr {{ key: "DstT" value {{ type: DT_FLOAT }} }} }}
node {{ name: "n0" op: "Mul" input: ["x", "w"] {FLOAT} }}
"""


def node(name: str, op: str, inputs: list[str], attrs: str = FLOAT) -> str:
    return f'node {{ name: "{name}" op: "{op}" input: {inputs} {attrs} }}\n'


def deep(size: int) -> Iterator[str]:
    """One chain, every link of which also uses the variable."""
    for index in range(size):
        yield node(f"n{index + 1}", "Mul", [f"n{index}", "w"])
    yield node("y", "Identity", [f"n{size}"])


def wide(size: int) -> Iterator[str]:
    """One value with many users, and one node with as many inputs."""
    for index in range(size):
        yield node(f"branch{index}", "Tanh", ["n0"])
    count = f'attr {{ key: "N" value {{ i: {size} }} }}'
    yield node("y", "AddN", [f"branch{index}" for index in range(size)], f"{count} {FLOAT}")


def functions(size: int) -> Iterator[str]:
    """A chain of calls, each to a function of its own with nine nodes."""
    calls = size // 10
    for index in range(calls):
        yield node(f"n{index + 1}", f"f{index}", [f"n{index}"], "")
    yield node("y", "Identity", [f"n{calls}"])
    sources = ["a", *(f"t{index}:y:0" for index in range(9))]
    body = "".join(node(f"t{index}", "Tanh", [sources[index]]) for index in range(9))
    ends = 'input_arg { name: "a" type: DT_FLOAT } output_arg { name: "r" type: DT_FLOAT }'
    rest = f'{body.replace("node {", "node_def {")} ret {{ key: "r" value: "{sources[-1]}" }}'
    yield "library {\n"
    for index in range(calls):
        yield f'function {{ signature {{ name: "f{index}" {ends} }} {rest} }}\n'
    yield "}\n"


def build(tool: Path, shape: Callable[[int], Iterator[str]], size: int, folder: Path) -> Path:
    text, binary = folder / "graph.pbtxt", folder / f"{shape.__name__}-{size}.pb"
    with text.open("w") as file:
        file.write(START)
        file.writelines(shape(size))
    measure.once(tool, "convert", text, "-o", binary)
    text.unlink()
    return binary


def commands(graph: Path, out: Path) -> dict[str, list[object]]:
    return {
        "freeze": [graph, "--checkpoint", CHECKPOINT, "--outputs", "y", "-o", out],
        "convert": [graph, "-o", out],
        "inspect": [graph],
        "diff": [graph, graph],
    }


def main() -> int:
    parser = measure.arguments(__doc__)
    parser.add_argument("--nodes", type=int, default=1_000_000, help="the larger size")
    args = parser.parse_args()
    met = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for shape in (deep, wide, functions):
            graphs = [build(args.tool, shape, n, folder) for n in (args.nodes // 10, args.nodes)]
            runs = [commands(graph, folder / "out.pb") for graph in graphs]
            for name in runs[0]:
                first, second = ([args.tool, name, *run[name]] for run in runs)
                small, large, time = measure.in_turn(first, second, runs=args.runs)
                memory = large.mib / small.mib
                fits = name != "freeze" or large.mib <= MOST_MIB_TO_FREEZE
                line = f"{name} {shape.__name__}: {small} -> {large} ({time:.1f}x, {memory:.1f}x)"
                met.append(measure.verdict(line, fits and max(time, memory) <= MOST_GROWTH))
    print(f"{sum(met)} passed, {len(met) - sum(met)} failed")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
