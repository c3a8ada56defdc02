"""The overhead budget of a `qprof cc` build, and what becomes of the functions that it drops."""
import json

import pytest

from support import build_program
from support.perf import need_tracepoints
from support.routes import ROUTES, call_paths, record_through

ALL_CALLS = 100 * 20000


@pytest.fixture(scope="module")
def program():
    return build_program("budgeted.c", "-fno-ipa-cp", sites=True)


@pytest.fixture(scope="module")
def phases(module_qprof, program):
    return record_through(module_qprof, "file", program, "phases")


def dropped(report):
    return sorted(row["name"] for row in report["dropped"])


@pytest.mark.parametrize("route", ROUTES)
def test_each_phase_loses_its_tiny_function_and_every_row_is_whole(qprof, program, route):
    recording = record_through(qprof, route, program, "phases")
    assert call_paths(qprof, recording.trace) == {
        "phases": (1, 0), "phases/frame": (200, 0), "phases/frame/rest": (1, 0)}
    report = qprof.report(recording)
    assert dropped(report) == ["later", "tiny"]
    assert all(0 < row["calls_seen"] < ALL_CALLS / 10 and row["module"] == str(program)
               for row in report["dropped"])
    frame, rest = report.function("frame"), report.function("rest")
    assert frame["self"]["wall_ns"] == frame["total"]["wall_ns"] - rest["total"]["wall_ns"]


@pytest.mark.parametrize("route", ["packed", "file"])
def test_a_function_that_is_dropped_while_it_is_open(qprof, program, route):
    report = qprof.report(record_through(qprof, route, program, "threads_and_child"))
    assert dropped(report) == ["descend"]
    for name in ("climb", "rest"):
        assert (report.function(name)["calls"], report.function(name)["incomplete"]) == (5, 0)


def test_short_threads_add_up(qprof, program):
    report = qprof.report(record_through(qprof, "file", program, "short_threads"))
    assert dropped(report) == ["later"] and report.function("brief")["calls"] == 400


@pytest.mark.parametrize("options", [
    ["--overhead", "off"], ["--keep", "tin?"], ["--include", "tiny", "--include", "frame"]],
    ids=" ".join)
def test_what_is_asked_for_is_never_dropped(qprof, program, options):
    report = qprof.report(qprof.record(program, "phases", options=options))
    assert report.function("tiny")["calls"] == ALL_CALLS
    assert dropped(report) == ["later"] * ("--keep" in options)


def test_no_tag_passes_for_the_callers(qprof, program):
    recording = record_through(qprof, "file", program, "tags")
    report = qprof.report(recording)
    assert dropped(report) == ["later", "tags_late"]
    assert report.function("tags_early")["calls"] == 1 + 5 * 20000
    calls = qprof.json("calls", "--function", "request", recording.trace)["calls"]
    assert sorted(call["tags"]["id"] for call in calls) == [*range(1, 6), *range(10, 51)]


def test_bad_budgets_are_refused(qprof, program):
    for text in ("0", "101", "-1", "3x", ""):
        assert "percentage" in qprof.run("record", f"--overhead={text}", program, status=2).stderr
    assert "QPROF_OVERHEAD" in qprof.execute(program, "pauses", env={"QPROF_OVERHEAD": "x"}).stderr


def test_every_output_knows_of_the_drop(module_qprof, phases):
    qprof = module_qprof
    assert "--keep NAME" in qprof.run("report", phases.trace).stdout.replace("\n", " ")
    assert "--keep 'tiny'" in qprof.run("why", "--function", "tiny", phases.trace, status=1).stderr
    for kind in ("folded", "chrome", "callgrind"):
        qprof.run("export", "--format", kind, "-o", kind, phases.trace)
        text = (qprof.folder / kind).read_text()
        assert "frame" in text and "tiny" not in text


def test_diff_does_not_compare_what_one_side_dropped(qprof, program, phases):
    kept = record_through(qprof, "file", program, "phases", env={"QPROF_KEEP": "tiny"})
    done = qprof.run("diff", "--format", "json", kept.trace, phases.trace)
    rows = json.loads(done.stdout)["functions"]
    assert {row["name"]: row["status"] for row in rows} == {
        "phases": "both", "frame": "both", "rest": "both", "tiny": "dropped"}


def test_samples_split_the_time_and_name_the_wait(qprof, program):
    need_tracepoints()
    recording = qprof.record(program, "phases", options=["--sample"])
    report = qprof.report("--tree", recording)
    paths = call_paths(qprof, recording.trace)
    assert paths["phases/frame"] == (200, 0)
    assert paths["phases/frame/tiny"] == paths["phases/frame/churn [inlined]"] == (0, 0)
    below = [node for node, path in zip(report["tree"], paths) if path.startswith("phases")]
    assert sum(node["self"]["wall_ns"] for node in below) == below[0]["total"]["wall_ns"]
    qprof.run("export", "--format", "folded", "-o", "folded", recording.trace)
    assert "frame;churn [inlined] " in (qprof.folder / "folded").read_text()
    causes = qprof.json("why", "--function", "frame", "--call", 61, recording.trace)["causes"]
    assert any("tiny" in cause["stack"] for cause in causes)
