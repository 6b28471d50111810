"""Checks that each frozen fixture computes the same after a trip through MLIR text.

TensorFlow must also parse and verify that text, and the text that `opt` shows for the fixture.
The graph is exported both from our text and from TensorFlow's printing of it.
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from saved_model import make_feeds
from support import (
    FIXTURES,
    FrozenGraph,
    Tool,
    argument_parser,
    require_same_outputs,
    run_checks,
    tf,
)

CALLS = 3


def freeze_flags(folder: Path, case: dict[str, Any]) -> list[str]:
    flags = ["--mutable=promote"] if case["expect"] == "stateful" else []
    flags += [f"--{key}={','.join(case[key])}" for key in ("tags", "outputs") if key in case]
    flags += [f"--set={name}={value}" for name, value in case.get("set", {}).items()]
    if "signature" in case:
        flags.append(f"--signature={case['signature']}")
    if "checkpoint" in case:
        flags.append(f"--checkpoint={folder / case['checkpoint']}")
    return flags


def reprint(path: Path) -> str:
    """TensorFlow's own printing of a file that it has verified, with locations."""
    return str(tf.mlir.experimental.run_pass_pipeline(path.read_text(), "", True))


def check(tool: Tool, folder: Path) -> None:
    case = json.loads((folder / "case.json").read_text())
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        tool.run("opt", folder / case["model"], "-o", scratch / "shown.mlir")
        reprint(scratch / "shown.mlir")

        frozen, ours, theirs = (scratch / name for name in ("a.pb", "ours.mlir", "theirs.mlir"))
        report = tool.freeze(folder / case["model"], frozen, *freeze_flags(folder, case))
        tool.run("convert", frozen, "-o", ours)
        theirs.write_text(reprint(ours))
        inputs = {key: feed for key, feed in make_feeds(case).items() if key in report["inputs"]}
        for text in (ours, theirs):
            tool.run("convert", text, "-o", text.with_suffix(".pb"))
            before, after = (FrozenGraph(p, report) for p in (frozen, text.with_suffix(".pb")))
            for _ in range(CALLS):
                require_same_outputs(before(inputs), after(inputs))


def main() -> int:
    args = argument_parser(__doc__).parse_args()
    folders = sorted(case.parent for case in FIXTURES.glob("*/case.json"))
    return run_checks(((f.name, partial(check, args.tool, f)) for f in folders), args.only)


if __name__ == "__main__":
    sys.exit(main())
