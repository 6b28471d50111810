"""Writes the built-in op table, `ops.pb`, and its two versions, from the installed TensorFlow.

The table is an `OpList` of every registered op, hidden ones too, sorted by name and without
documentation. Run `python proto/ops/make.py` to follow a new TensorFlow release.
"""

from pathlib import Path

import tensorflow as tf
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.client import pywrap_tf_session


def op_table() -> op_def_pb2.OpList:
    """The signatures of the installed TensorFlow's ops."""
    encoded = pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList())
    ops = sorted(op_def_pb2.OpList.FromString(encoded).op, key=lambda op: op.name)
    for op in ops:
        op.ClearField("summary")
        for part in (op, *op.input_arg, *op.output_arg, *op.attr):
            part.ClearField("description")
        if op.HasField("deprecation"):
            op.deprecation.ClearField("explanation")
    return op_def_pb2.OpList(op=ops)


def main() -> None:
    folder = Path(__file__).parent
    table = op_table()
    (folder / "ops.pb").write_bytes(table.SerializeToString(deterministic=True))
    (folder / "VERSION").write_text(f"{tf.__version__}\n")
    (folder / "GRAPH_VERSION").write_text(f"{tf.version.GRAPH_DEF_VERSION}\n")
    print(f"{len(table.op)} ops of TensorFlow {tf.__version__}")


if __name__ == "__main__":
    main()
