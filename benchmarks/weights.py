"""Times `export` of weights, as safetensors and as .npz, beside `cp` of the same checkpoint.

It builds its model with TensorFlow, in a temporary folder that takes twice `--mib`.
"""

import os
import statistics
import sys
import tempfile
from pathlib import Path

import measure
from diff import save_weights

MOST_TIMES_CP = 1.3
MOST_MIB = 32


def writing(out: Path, *words: object) -> measure.Cost:
    """The cost of a command that writes `out`, with no earlier write left for it to wait on."""
    os.sync()
    cost = measure.once(*words, out)
    out.unlink()
    return cost


def time_export(tool: Path, model: Path, out: Path, runs: int) -> bool:
    """`cp` and `export` take turns. The first turn only warms the page cache."""
    copy = ["cp", "--reflink=never", model / "variables/variables.data-00000-of-00001"]
    export = [tool, "export", model, "-o"]
    turns = [(writing(out, *copy), writing(out, *export)) for _ in range(runs + 1)][1:]
    ratio = statistics.median(ours.seconds / theirs.seconds for theirs, ours in turns)
    cost = measure.summary([ours for _, ours in turns])
    line = f"export to {out.suffix}: {cost}, {ratio:.2f} times cp"
    return measure.verdict(line, ratio <= MOST_TIMES_CP and cost.mib <= MOST_MIB)


def main() -> int:
    parser = measure.arguments(__doc__)
    parser.add_argument("--mib", type=int, default=1280, help="weights of the model")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model")
        save_weights(model, args.mib, seed=0)
        outs = [Path(scratch, name) for name in ("w.safetensors", "w.npz")]
        met = [time_export(args.tool, model, out, args.runs) for out in outs]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
