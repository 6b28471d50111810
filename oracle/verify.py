"""Holds `graphfrost verify` to TensorFlow's loaders: a fault if one fails, and none if it does not.

Each check breaks a small graph or a fixture in one way, or in a way that only looks broken.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from support import FIXTURES, Check, CheckError, Tool, argument_parser, run_checks, tf
from text_graphs import FLOAT, INT, node, shape

# isort: split
from google.protobuf import text_format
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

v1 = tf.compat.v1


def placeholder(name: str, *sizes: int) -> str:
    return node(name, "Placeholder", dtype=FLOAT, shape=shape(*sizes))


def neg(name: str = "y", device: str = "", **attrs: str) -> str:
    return node(name, "Neg", "x", device=device, **({"T": FLOAT} | attrs))


def library(name: str, body: str = "") -> str:
    body = body.replace("node {", "node_def {")
    arguments = f"input_arg {{ name: 'x' {FLOAT} }} output_arg {{ name: 'r' {FLOAT} }}"
    signature = f"signature {{ name: '{name}' {arguments} }}"
    return f"library {{ function {{ {signature} {body} ret {{ key: 'r' value: 'x' }} }} }}"


REF = node("v", "VariableV2", dtype=FLOAT, shape=shape(4, 4))
HANDLE = node("v", "VarHandleOp", dtype=FLOAT, shape=shape(4, 4))
READ = node("r", "ReadVariableOp", "v", dtype=FLOAT)
TYPES = f"list {{ {FLOAT} }}"
CALL = node("c", "PartitionedCall", "x", Tin=TYPES, Tout=TYPES, f="func { name: 'f' }")
DEVICES = [
    *("gpu0", "gpu:0", "CPU", "/cpu:*", "/device:CPU", "/device:FPGA:1", "/job:a/task:1/gpu:0"),
    *("/task:x", "/cpu:0/gpu:0", "/device:GPU:x", "/", "/job:*", "/replica:*", "cuda:0"),
]
NAMES = ["a b", "_a", "a:0", "/a", "-a", "a>b", "a>", ".a", "0", "a/", "a-b_c.d/e", "é"]

# `check_graph` puts a float32[2,3] placeholder `x` before each of these.
GRAPHS = {
    **{f"device {name}": neg(device=name) for name in DEVICES},
    **{f"name {name}": neg(name) for name in NAMES},
    "colocated, with a bad device": neg(device="gpu0", _class="list { s: 'loc:@x' }"),
    "colocated with nothing": neg(_class="list { s: 'loc:@gone' }"),
    "another class": neg(_class="list { s: 'other' }"),
    "unknown attribute": neg(colour="i: 1"),
    "missing dtype": node("y", "Neg", "x"),
    "empty dtype": neg(T=""),
    "ref dtype": REF + node("y", "Identity", "v", T="type: DT_FLOAT_REF"),
    "invalid dtype": node("y", "Placeholder", dtype="type: DT_INVALID"),
    "placeholder attribute": neg(T="placeholder: 'T'"),
    "list for a dtype": neg(T=f"list {{ {FLOAT} }}"),
    "empty value for a list": node("y", "Squeeze", "x", T=FLOAT, squeeze_dims=""),
    "floats for ints": node("y", "Squeeze", "x", T=FLOAT, squeeze_dims="list { f: 1 }"),
    "int for a flag": node("y", "MatMul", "x", "x", T=FLOAT, transpose_a="i: 1"),
    "below the minimum": node("y", "AddN", T=FLOAT, N="i: 0"),
    "list too short": node("y", "IdentityN", T="list {}"),
    "size below -1": placeholder("y", -2),
    "no op": node("y", ""),
    "op in lower case": node("y", "neg", "x"),
    "lost function": node("y", "__inference_f_12", "x"),
    "removed op": node("y", "TopK", "x", T=FLOAT, k="i: 1") + "versions { producer: 7 }",
    "old op in an old graph": node("y", "TopK", "x", T=FLOAT, k="i: 1"),
    "newer producer": "versions { producer: 99999 }",
    "newer consumer": "versions { min_consumer: 99999 }",
    "barred consumer": f"versions {{ bad_consumers: {tf.version.GRAPH_DEF_VERSION} }}",
    "negative producer": "versions { producer: -1 }",
    "assignment to a tensor": node("y", "Assign", "x", "x", T=FLOAT),
    "assignment of another shape": REF + node("y", "Assign", "v", "x", T=FLOAT),
    "assignment that reshapes": REF
    + node("y", "Assign", "v", "x", T=FLOAT, validate_shape="b: false"),
    "handle given another shape": HANDLE + node("y", "AssignVariableOp", "v", "x", dtype=FLOAT),
    "product with a ref": REF + node("y", "MatMul", "x", "v", T=FLOAT),
    "product with a handle": HANDLE + READ + node("y", "MatMul", "x", "r", T=FLOAT),
    "no broadcast": placeholder("z", 4) + node("y", "AddV2", "x", "z", T=FLOAT),
    "sum of two shapes": placeholder("z", 4) + node("y", "AddN", "x", "z", T=FLOAT, N="i: 2"),
    "bias of another size": placeholder("z", 4) + node("y", "BiasAdd", "x", "z", T=FLOAT),
    "recorded shape": neg(_output_shapes=f"list {{ {shape(2, -1)} }}"),
    "stale recorded shape": neg(_output_shapes=f"list {{ {shape(5)} }}"),
    "too few recorded shapes": neg(_output_shapes="list {}"),
    "too many recorded shapes": neg(_output_shapes=f"list {{ {shape(2, 3)} {shape(1)} }}"),
    "clash with a recorded shape": node(
        "z", "Placeholder", dtype=FLOAT, _output_shapes=f"list {{ {shape(4)} }}"
    )
    + node("y", "AddV2", "x", "z", T=FLOAT),
    "clash behind a call": node("c", "f", "x")
    + node("y", "MatMul", "c", "c", T=FLOAT)
    + library("f"),
    "unused broken function": library("f", node("y", "Neg", "x")),
    "unused recursive function": library("f", CALL),
    "clash behind a PartitionedCall": CALL + node("y", "MatMul", "c", "c", T=FLOAT) + library("f"),
    "function named as an op": library("Neg"),
    "cycle beside a loop": node("n", "NextIteration", "y", T=FLOAT)
    + node("y", "Neg", "n", T=FLOAT),
    "control input first": node("y", "Neg", "^x", "x", T=FLOAT),
    "port that is not there": node("y", "Neg", "x:1", T=FLOAT),
    "operand of another dtype": neg(T=INT),
}


def objects(meta: Any, kind: str) -> list[Any]:
    return [each for each in meta.object_graph_def.nodes if each.HasField(kind)]


def capturing_traces(meta: Any) -> list[Any]:
    return [each for each in meta.object_graph_def.concrete_functions.values() if each.bound_inputs]


def function_node(meta: Any, op: str) -> Any:
    functions = meta.graph_def.library.function
    return next(each for function in functions for each in function.node_def if each.op == op)


def drop(meta: Any, name: str) -> None:
    nodes = meta.graph_def.node
    nodes.remove(next(each for each in nodes if each.name == name))


Edit = Callable[[Any], object]
"""Changes a MetaGraphDef in place."""

SAVED_MODELS: dict[str, tuple[str, Edit]] = {
    "whole": ("vocabulary", lambda _: None),
    "child out of range": (
        "dense",
        lambda m: m.object_graph_def.nodes[0].children.add(node_id=999),
    ),
    "capture out of range": ("dense", lambda m: capturing_traces(m)[0].bound_inputs.append(999)),
    "object of no kind": ("dense", lambda m: objects(m, "variable")[0].ClearField("variable")),
    "variable of another shape": (
        "dense",
        lambda m: objects(m, "variable")[0].variable.shape.dim.add(size=9),
    ),
    "variable of another dtype": (
        "dense",
        lambda m: setattr(objects(m, "variable")[0].variable, "dtype", tf.int32.as_datatype_enum),
    ),
    "trace that is not there": (
        "saved-functions",
        lambda m: objects(m, "function")[0].function.concrete_functions.append("gone"),
    ),
    "asset out of range": (
        "vocabulary",
        lambda m: setattr(objects(m, "asset")[0].asset, "asset_file_def_index", 7),
    ),
    "constant that is not there": (
        "vocabulary",
        lambda m: setattr(objects(m, "constant")[0].constant, "operation", "gone"),
    ),
    "inner attribute missing": ("dense", lambda m: function_node(m, "MatMul").attr.pop("T")),
    "inner device": ("dense", lambda m: setattr(function_node(m, "MatMul"), "device", "gpu0")),
    "inner colocation": (
        "dense",
        lambda m: function_node(m, "MatMul").attr["_class"].list.s.append(b"loc:@gone"),
    ),
    "inner shapes clash": (
        "dense",
        lambda m: setattr(function_node(m, "MatMul").attr["transpose_b"], "b", True),
    ),
    "vocabulary too short": (
        "vocabulary",
        lambda m: setattr(
            function_node(m, "InitializeTableFromTextFileV2").attr["vocab_size"], "i", 99
        ),
    ),
    "stale collection": (
        "dense",
        lambda m: m.collection_def["stale"].node_list.value.append("gone"),
    ),
}

META_GRAPHS: dict[str, tuple[str, Edit]] = {
    "whole": ("v1-loop", lambda _: None),
    "stale collection": (
        "v1-ref",
        lambda m: m.collection_def["stale"].node_list.value.append("gone"),
    ),
    "damaged variable": (
        "v1-ref",
        lambda m: m.collection_def["variables"].bytes_list.value.append(b"\x0a\x09"),
    ),
    "lost variable": (
        "v1-ref",
        lambda m: m.collection_def["variables"].bytes_list.value.append(b"\x0a\x03v:0"),
    ),
    "lost pivot": (
        "v1-loop",
        lambda m: m.collection_def["while_context"].bytes_list.value.append(b"\x2a\x03v:0"),
    ),
    "lost restore op": ("v1-ref", lambda m: drop(m, m.saver_def.restore_op_name)),
    "lost file name": ("v1-ref", lambda m: setattr(m.saver_def, "filename_tensor_name", "gone:0")),
    "bytes of the user's own": (
        "v1-ref",
        lambda m: m.collection_def["mine"].bytes_list.value.append(b"gone"),
    ),
}


def require_same_verdict(tool: Tool, path: Path, load: Callable[[], object]) -> None:
    failure = None
    try:
        load()
    except Exception as error:
        failure = error
    done = tool.attempt("verify", path)
    if done.returncode != (0 if failure is None else 1):
        raise CheckError(f"TensorFlow says {str(failure)[:200]!r}, and verify {done.stdout!r}")


def check_graph(tool: Tool, text: str) -> None:
    text = placeholder("x", 2, 3) + text

    def load() -> None:
        with tf.Graph().as_default():
            tf.import_graph_def(text_format.Parse(text, v1.GraphDef()), name="")

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph.pbtxt")
        path.write_text(text, "utf-8")
        require_same_verdict(tool, path, load)


def check_saved_model(tool: Tool, fixture: str, edit: Edit) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(shutil.copytree(FIXTURES / fixture / "model", Path(folder, "model")))
        model = SavedModel.FromString((path / "saved_model.pb").read_bytes())
        edit(model.meta_graphs[0])
        (path / "saved_model.pb").write_bytes(model.SerializeToString())
        require_same_verdict(tool, path, lambda: tf.saved_model.load(str(path)))


def check_meta_graph(tool: Tool, fixture: str, edit: Edit) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(shutil.copytree(FIXTURES / fixture, Path(folder, "run")), "model.ckpt.meta")
        meta = v1.MetaGraphDef.FromString(path.read_bytes())
        edit(meta)
        path.write_bytes(meta.SerializeToString())

        def load() -> None:
            with tf.Graph().as_default(), v1.Session() as session:
                v1.train.import_meta_graph(str(path)).restore(session, str(path.with_suffix("")))

        require_same_verdict(tool, path, load)


def checks(tool: Tool) -> Iterator[Check]:
    for name, text in GRAPHS.items():
        yield f"graph: {name}", partial(check_graph, tool, text)
    for name, row in SAVED_MODELS.items():
        yield f"SavedModel: {name}", partial(check_saved_model, tool, *row)
    for name, row in META_GRAPHS.items():
        yield f"MetaGraph: {name}", partial(check_meta_graph, tool, *row)


if __name__ == "__main__":
    arguments = argument_parser(__doc__).parse_args()
    sys.exit(run_checks(checks(arguments.tool), arguments.only))
