"""Gives the same flags to `graphfrost freeze_graph` and to TensorFlow's script, for each input
form, and requires the same node names, ops and numbers."""

import contextlib
import io
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

from support import (
    Check,
    CheckError,
    Tool,
    argument_parser,
    np,
    open_session,
    read_graph,
    require_same_outputs,
    run_checks,
    tf,
)

# isort: split
from tensorflow.python.tools import freeze_graph as script

v1 = tf.compat.v1

CHECKPOINT = "--input_checkpoint=model.ckpt"
TEXT = f"--input_graph=graph.pbtxt {CHECKPOINT}"
META = f"--input_meta_graph=model.ckpt.meta --input_binary {CHECKPOINT}"
SAVED = "--input_saved_model_dir saved --saved_model_tags serve,gpu"
Y = "--output_node_names=y"

COMMANDS = {
    "text graph": f"{TEXT} {Y} --input_binary=False",
    "binary graph": f"--input_graph graph.pb --input_binary True {CHECKPOINT} {Y}",
    "V1 checkpoint": f"{TEXT} --input_checkpoint=old.ckpt --checkpoint_version=1 {Y}",
    "graph by name": f"{TEXT} --input_checkpoint=swapped.ckpt {Y}",
    "text saver": f"{TEXT} --input_saver=swapped.pbtxt --input_checkpoint=swapped.ckpt {Y}",
    "binary saver": "--input_graph=graph.pb --input_binary=true --input_saver=swapped.pb "
    f"--input_checkpoint=swapped.ckpt {Y}",
    "meta graph": f"{META} {Y} --restore_op_name=none --filename_tensor_name=none:0",
    "meta graph by its saver": "--input_meta_graph=swapped.ckpt.meta --input_binary "
    f"--input_checkpoint=swapped.ckpt {Y}",
    "saved model": f"{SAVED} {Y}",
    "resource variable": f"{META} --output_node_names=scaled",
    "spared resource variable": f"{SAVED} --output_node_names=scaled --variable_names_denylist=c",
    "devices": f"{TEXT} {Y} --clear_devices=False",
    "whitelist": f"{TEXT} {Y} --variable_names_whitelist=a,b",
    "denylist": f"{META} {Y} --variable_names_denylist=a",
    "initializer": f"{META} {Y} --initializer_nodes=reset",
    "local variable": f"{TEXT} --output_node_names=shifted --initializer_nodes=shift/Assign",
    "several ports": f"{TEXT} --output_node_names=top,y,a,x",
    "nothing to run": f"{TEXT} --output_node_names=y,idle",
    "table": f"{META} --output_node_names=found,init_all_tables",
    "saved table": f"{SAVED} --output_node_names=found,init_all_tables",
    "loop": f"{TEXT} --output_node_names=looped",
}


def build_graph() -> list[Any]:
    """Returns the variables that are saved."""
    x = v1.placeholder(tf.float32, [2], name="x")
    with tf.device("/cpu:0"):
        a = v1.Variable([1.0, 2.0], name="a", use_resource=False)
        b = v1.Variable([-3.0, 5.0], name="b", use_resource=False)
    c = v1.Variable([0.5, 0.25], name="c", use_resource=True)
    gain = v1.placeholder_with_default(1.0, [], name="gain")
    y = tf.identity((x * a + b) * gain, name="y")
    tf.multiply(y * c, tf.gather(c, [1, 0]), name="scaled")
    tf.math.top_k(y, 2, name="top")
    tf.identity(v1.while_loop(lambda z: z[0] < 9, lambda z: z + a, [x]), name="looped")

    local = [v1.GraphKeys.LOCAL_VARIABLES]
    shift = v1.Variable([7.0, 8.0], name="shift", collections=local, use_resource=False)
    tf.add(y, shift, name="shifted")
    tf.group(v1.assign(b, [10.0, 20.0]), name="reset")
    tf.no_op(name="idle")

    entries = tf.lookup.KeyValueTensorInitializer([1, 2], [0.5, 8.0])
    table = v1.lookup.StaticHashTable(entries, -1.0)
    tf.multiply(table.lookup(tf.cast(x, tf.int32)), a, name="found")
    return [a, b, c]


def write_inputs() -> None:
    v1.disable_control_flow_v2()
    with v1.Session(graph=tf.Graph()) as session:
        a, b, c = build_graph()
        init_op = v1.tables_initializer()
        session.run(v1.global_variables_initializer())
        # The script fails on a bare graph if a key is the name of a resource variable.
        plain = {"a": a, "b": b, "resource": c}
        v1.train.Saver(plain).save(session, "./model.ckpt")
        v1.train.Saver(plain, write_version=1).save(session, "./old.ckpt")
        swapped = v1.train.Saver({"a": b, "b": a, "resource": c})
        swapped.save(session, "./swapped.ckpt")
        Path("swapped.pbtxt").write_text(str(swapped.as_saver_def()), encoding="utf-8")
        Path("swapped.pb").write_bytes(swapped.as_saver_def().SerializeToString())
        tf.io.write_graph(session.graph, ".", "graph.pbtxt")
        tf.io.write_graph(session.graph, ".", "graph.pb", as_text=False)
        builder = v1.saved_model.Builder("saved")
        builder.add_meta_graph_and_variables(session, ["serve", "gpu"], main_op=init_op)
        builder.save()


def run_script(flags: list[str]) -> None:
    """In this process, since starting TensorFlow takes longer than all the checks."""
    with (
        mock.patch.object(sys, "argv", ["freeze_graph", *flags]),
        mock.patch.object(script.app, "run", lambda main, argv: main(argv)),
        contextlib.redirect_stdout(io.StringIO()),
        tf.Graph().as_default(),
    ):
        script.run_main()


def results(graph: tf.compat.v1.GraphDef, outputs: list[str]) -> dict[str, np.ndarray]:
    session = open_session(graph)
    nodes = [session.graph.get_operation_by_name(name) for name in outputs]
    with session.graph.as_default():
        for node in session.graph.get_operations():
            if node.type == "VariableV2":
                session.run(v1.assign(node.outputs[0], [4.0, 6.0]))
            elif node.type == "VarHandleOp":
                session.run(tf.raw_ops.AssignVariableOp(resource=node.outputs[0], value=[4.0, 6.0]))
    session.run([node for node in nodes if not node.outputs])
    names = {node.name for node in graph.node}
    feeds = {f"{name}:0": value for name, value in (("x", [1, 2]), ("gain", 3)) if name in names}
    return dict(session.run({each.name: each for node in nodes for each in node.outputs}, feeds))


def compare(tool: Tool, command: str) -> None:
    flags = command.split()
    run_script([*flags, "--output_graph=theirs.pb"])
    tool.run("freeze_graph", *flags, "--output_graph=ours.pb")
    graphs = read_graph(Path("theirs.pb")), read_graph(Path("ours.pb"))
    theirs, ours = ({(node.name, node.op) for node in graph.node} for graph in graphs)
    if theirs != ours:
        raise CheckError(f"lacks {sorted(theirs - ours)}, and adds {sorted(ours - theirs)}")
    if len({any(node.device for node in graph.node) for graph in graphs}) > 1:
        raise CheckError("only one of the graphs has devices")
    outputs = command.split("--output_node_names=")[1].split()[0].split(",")
    require_same_outputs(results(graphs[0], outputs), results(graphs[1], outputs))


def checks(tool: Tool) -> Iterator[Check]:
    return ((name, partial(compare, tool, command)) for name, command in COMMANDS.items())


if __name__ == "__main__":
    arguments = argument_parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_inputs()
        status = run_checks(checks(arguments.tool), arguments.only)
    sys.exit(status)
