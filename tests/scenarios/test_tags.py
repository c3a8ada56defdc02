"""qprof_tag_int and qprof_tag_text, from the program to every output."""
import csv
import json
import tarfile
from contextlib import closing

import pytest

from support import FIXTURES, Qprof, build_program, run
from support.perfetto import read_perfetto
from support.routes import ROUTES, record_through
from support.viewer import Viewer

every_route = pytest.mark.parametrize("route", ROUTES)
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror")
REQUESTS = [{"id": number, "verb": "GET" if number % 2 else "PUT"} for number in range(10)]
AWKWARD = {"least": -2**63, "begin_ns": 2**63 - 1, "long": "é" * 127, "none": "",
           'a "name"': "<b>x=1,\n\033[2J\ufffd"}


def program():
    return build_program("tagged.c", *STRICT, link=True)


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    with closing(Qprof(tmp_path_factory.mktemp("tags"))) as qprof:
        return record_through(qprof, "file", program()).trace


def tags_of(report, function):
    return [call.get("tags") for call in report["trace"] if call["name"] == function]


@every_route
def test_tags_are_on_the_innermost_call(qprof, route):
    report = qprof.report("--trace", record_through(qprof, route, program()))
    assert tags_of(report, "request") == REQUESTS
    assert tags_of(report, "helper") == [{"from": "helper"}] * 10
    assert tags_of(report, "main") == [None]
    assert tags_of(report, "awkward") == [AWKWARD]
    assert tags_of(report, "crowded") == [{f"t{number}": number for number in range(32)}]
    assert any("over 32 tags" in warning for warning in report["warnings"])


@every_route
def test_tags_of_signal_handlers(qprof, route):
    recording = record_through(qprof, route, program(), "signals", 100)
    report = qprof.report("--trace", recording)
    assert tags_of(report, "on_alarm") == [
        {"id": number, "text": chr(ord("a") + number % 26)}
        for number in range(int(recording.stdout))]
    served = tags_of(report, "serve")
    assert served == [{"id": number, "text": f"value {number}"} for number in range(len(served))]


def test_an_excluded_call_leaves_its_tags_to_its_caller_and_none_is_folded(qprof):
    options = ["--exclude", "helper", "--min-duration", "1s", "--scheduler", "none"]
    report = qprof.report("--trace", qprof.record(program(), options=options))
    assert tags_of(report, "request") == [{**tags, "from": "helper"} for tags in REQUESTS]


@every_route
def test_format_1_still_reads(qprof, route):
    with tarfile.open(FIXTURES / "tags-format-1.tar.xz") as archive:
        archive.extractall(qprof.folder)
    report = qprof.report("--trace", route)
    assert tags_of(report, "request") == REQUESTS and tags_of(report, "awkward") == [AWKWARD]


def test_a_tags_cost_is_qprofs(qprof, trace):
    for call in range(1, 11):
        causes = qprof.json("why", trace, "--function", "helper", "--call", call)["causes"]
        assert any("stalls of" in cause["text"] for cause in causes)


def test_they_compile_away():
    disabled = build_program("tagged.c", *STRICT, "-DQPROF_DISABLE", instrument=False)
    assert "qprof" not in run("nm", disabled).stdout


@pytest.mark.alone
def test_in_why_and_the_viewer(qprof, trace):
    answer = qprof.json("why", trace, "--function", "request")
    assert answer["call"]["tags"] == REQUESTS[7] and answer["median"]["tags"] in REQUESTS
    assert "Tags: id=7 verb=GET" in qprof.run("why", trace, "--function", "request").stdout
    viewer = Viewer(qprof, trace)
    viewer.wait_until_ready()
    assert viewer.get("why", label="awkward")["call"]["tags"] == {
        name: str(value) for name, value in AWKWARD.items()}
    viewer.stop()


def test_text_stays_text(qprof, trace):
    quoted = r'none="" "a \"name\""="<b>x=1,\n\u001B[2J' + '\ufffd"'
    text = qprof.run("report", "--trace", "--limit", 0, trace).stdout
    assert "request [id=7 verb=GET]" in text and quoted in text and "\033" not in text
    rows = csv.DictReader(qprof.run("report", "--trace", "--format", "csv", trace)
                          .stdout.splitlines())
    assert next(row for row in rows if row["name"] == "awkward")["tags"].endswith(quoted)


def test_in_the_exports_and_the_plugin(qprof, trace):
    events = json.loads(qprof.run("export", trace, "--format", "chrome", "-o", "-").stdout)
    tagged = [event["args"]["tags"] for event in events["traceEvents"]
              if event["name"] in ("request", "awkward")]
    assert tagged == [*REQUESTS, AWKWARD]

    qprof.run("export", trace, "--format", "perfetto", "-o", "exported")
    tagged = [{entry["name"][0]: (entry["int_value"] + entry["string_value"])[0]
               for entry in annotation["dict_entries"]}
              for packet in read_perfetto(qprof, qprof.folder / "exported")
              for event in packet["track_event"] for annotation in event["debug_annotations"]
              if annotation["name"] == ["tags"]]
    assert [tags for tags in tagged if "verb" in tags] == REQUESTS and AWKWARD in tagged

    lines = qprof.babeltrace(trace, "-c", "filter.qprof.correlate").stdout.splitlines()
    calls = [line for line in lines if 'function = "request"' in line]
    assert len(calls) == 10 and 'tags = "id=7 verb=GET"' in calls[7]
