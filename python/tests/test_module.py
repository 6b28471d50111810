"""Tests of the installed wheel. Run `pytest python/tests` from the repository's root."""

import html
import inspect
import json
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import graphfrost
from graphfrost._advice import with_keywords

ROOT = Path(__file__).parents[2]
DENSE, RETRAINED, COUNTER = (
    ROOT / "fixtures" / name / "model" for name in ("dense", "dense-retrained", "counter")
)
COMMAND = [sys.executable, "-m", "graphfrost"]


def command(*words):
    return subprocess.run([*COMMAND, *map(str, words)], capture_output=True, text=True)


@pytest.mark.parametrize("name", ["freeze", "export", "convert", "inspect", "verify", "diff"])
def test_the_keywords_are_the_flags(name):
    flags = re.findall(r"(?m)^ +(?:-\w, )?--([\w-]+)", command(name, "--help").stdout)
    wanted = {flag.replace("-", "_") for flag in flags} - {"help", "json", "output", "git"}
    parameters = inspect.signature(getattr(graphfrost, name)).parameters.values()
    assert {each.name for each in parameters if each.kind is each.KEYWORD_ONLY} == wanted


def test_each_report_declares_its_attributes(tmp_path):
    for report in (
        graphfrost.freeze(DENSE, tmp_path / "all", to="saved-model", all_signatures=True),
        graphfrost.export(DENSE, tmp_path / "m.onnx"),
        graphfrost.export(DENSE, tmp_path / "w.npz"),
        graphfrost.convert(DENSE, tmp_path / "m.pbtxt"),
        graphfrost.inspect(DENSE),
        graphfrost.inspect(DENSE, tensor="head/bias"),
        graphfrost.verify(DENSE, COUNTER),
        graphfrost.diff(DENSE, RETRAINED),
    ):
        assert set(report.to_dict()) <= set(type(report).__annotations__)
        assert pickle.loads(pickle.dumps(report)).to_dict() == report.to_dict()


def test_a_report_shows_as_the_commands_text(tmp_path):
    out = tmp_path / "m.onnx"
    assert repr(graphfrost.export(DENSE, out)) == command("export", DENSE, "-o", out).stdout.strip()


def test_a_notebook_gets_the_pages(tmp_path):
    page = tmp_path / "page.html"
    for call, paths in ((graphfrost.inspect, [DENSE]), (graphfrost.diff, [DENSE, RETRAINED])):
        frame = call(*paths, html=page)._repr_html_()
        assert html.unescape(re.search('srcdoc="([^"]*)"', frame)[1]) == page.read_text()


def test_a_gate_passes_a_retrained_model():
    assert not graphfrost.diff(DENSE, RETRAINED).passes
    found = graphfrost.diff(DENSE, RETRAINED, fail_on="structure")
    assert (found.verdict, found.passes) == ("retrained", True)


def test_an_empty_array_does_not_lose_its_shape(tmp_path):
    with pytest.raises(graphfrost.UsageError, match=r"shape \[0, 4\]"):
        graphfrost.freeze(DENSE, tmp_path / "f.pb", set={"x": np.zeros((0, 4))})


def test_an_array_is_fixed_with_every_digit(tmp_path):
    x = np.random.default_rng(0).normal(size=(300, 4)).astype(np.float32)
    graphfrost.freeze(DENSE, tmp_path / "f.pb", set={"x": x})
    constants = graphfrost.load_weights(tmp_path / "f.pb").values()
    assert any(np.array_equal(x, each) for each in constants)


def test_one_string_is_a_list_of_one(tmp_path):
    assert list(graphfrost.freeze(DENSE, tmp_path / "f.pb", outputs="logits").outputs) == ["logits"]


def test_weights_are_writable_arrays():
    bias = graphfrost.load_weights(DENSE)["head/bias"]
    assert bias.tolist() == pytest.approx(graphfrost.inspect(DENSE, tensor="head/bias").values)
    assert bias.flags.writeable


def test_an_error_has_the_commands_kind_and_survives_pickling(tmp_path):
    with pytest.raises(graphfrost.WrittenVariableError, match="mutable='keep'") as raised:
        graphfrost.freeze(COUNTER, tmp_path / "f.pb")
    error = pickle.loads(pickle.dumps(raised.value))
    said = json.loads(command("freeze", COUNTER, "-o", tmp_path / "f.pb", "--json").stdout)["error"]
    assert (error.kind, error.file, str(error)) == (said["kind"], said["file"], str(raised.value))


def test_every_kind_of_error_has_an_exception():
    source = (ROOT / "base/src/error.rs").read_text()
    kinds = re.findall(r"(?m)^    (\w+),$", source.split("pub enum ErrorKind")[1].split("\n}")[0])
    assert sorted(kinds) == sorted(each.kind for each in graphfrost.Error.__subclasses__())


@pytest.mark.parametrize("keywords", [{"optimize": "no"}, {"tags": 1}, {"set": {"x": object()}}])
def test_a_value_of_the_wrong_type_names_its_argument(tmp_path, keywords):
    with pytest.raises(TypeError, match=next(iter(keywords))):
        graphfrost.freeze(DENSE, tmp_path / "f.pb", **keywords)


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("pass --set a:0=false --set b=1, which", "pass set={'a:0': False, 'b': 1}, which"),
        (
            "as in --input-shape x=?,3 --input-shape y=",
            "as in input_shape={'x': [None, 3], 'y': []}",
        ),
        ("pass --inputs a:0,a:1", "pass inputs=['a:0', 'a:1']"),
        ("with --inputs or --outputs", "with inputs= or outputs="),
        ("pass --force or --to saved-model", "pass force=True or to='saved-model'"),
        ('no node "a --force" here', 'no node "a --force" here'),
    ],
)
def test_advice_names_keywords(flags, keywords):
    assert with_keywords(flags) == keywords


@pytest.mark.skipif(os.name != "posix", reason="it needs a named pipe")
def test_ctrl_c_stops_a_call_and_keeps_the_old_output(tmp_path):
    """The model comes through a pipe, so the call is surely under way when the signal arrives."""
    pipe, out = tmp_path / "model.pbtxt", tmp_path / "out.pb"
    os.mkfifo(pipe)
    out.write_text("old")
    stopped = threading.Event()
    # A background job starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def feed():
        with pipe.open("w") as model:
            os.kill(os.getpid(), signal.SIGINT)
            stopped.wait(timeout=30)
            model.write('node { name: "a" op: "NoOp" }')

    feeder = threading.Thread(target=feed, daemon=True)
    feeder.start()
    with pytest.raises(KeyboardInterrupt):
        graphfrost.convert(pipe, out)
    stopped.set()
    feeder.join()
    # The abandoned work now has its input, and time to write if it were going to.
    time.sleep(0.5)
    assert (out.read_text(), sorted(tmp_path.iterdir())) == ("old", [pipe, out])


@pytest.mark.parametrize(("value", "shown"), [("[CLS], a", "[CLS], a"), (b"\xff", "\\377")])
def test_a_string_is_never_taken_for_a_list(tmp_path, value, shown):
    graph, out = tmp_path / "g.pbtxt", tmp_path / "f.pbtxt"
    graph.write_text(
        'node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }'
    )
    graphfrost.freeze(graph, out, outputs=["x"], set={"x": value})
    assert f'string_val: "{shown}"' in out.read_text()


def test_a_failed_check_is_not_true(tmp_path):
    (tmp_path / "broken.pbtxt").write_text("node {")
    assert graphfrost.verify(DENSE)
    assert not graphfrost.verify(tmp_path / "broken.pbtxt")
    with pytest.raises(TypeError, match="passes"):
        bool(graphfrost.diff(DENSE, RETRAINED))


def test_weights_can_go_to_another_process(monkeypatch, tmp_path):
    monkeypatch.chdir(DENSE)
    weights = graphfrost.load_weights(".")
    monkeypatch.chdir(tmp_path)
    copy = pickle.loads(pickle.dumps(weights))
    assert np.array_equal(copy["head/bias"], weights["head/bias"])


def test_a_range_is_a_list_and_a_string_is_no_shape(tmp_path):
    graphfrost.freeze(DENSE, tmp_path / "f.pb", set={"x": [range(4)]})
    constants = graphfrost.load_weights(tmp_path / "f.pb").values()
    assert any(np.array_equal([[0, 1, 2, 3]], each) for each in constants)
    with pytest.raises(TypeError, match="a shape is a list of sizes"):
        graphfrost.inspect(DENSE, input_shape={"x": "2,4"})
