"""Time is given to whoever took it, or is called unknown or missing."""
import pytest

from support import build_program, need_root
from support.perf import Attachment, need_tracepoints, start_server, stacks, tell
from support.routes import ROUTES, call_paths, record_through


def program(**options):
    return build_program("attribution.c", "-D_GNU_SOURCE", **{"link": True, **options})


def saying(sentences, words):
    return [sentence for sentence in sentences if words in sentence]


@pytest.mark.parametrize("source", ["perf", "perf-switch", "self", "file"])
def test_the_sleeps_of_folded_calls_are_not_running(qprof, source):
    if source == "perf":
        need_root()
        need_tracepoints()
    recording = record_through(
        qprof, "file" if source == "file" else "packed", program(), "naps",
        options=["--scheduler", source, "--min-duration", "100ms"],
        env={"QPROF_MIN_DURATION": "100ms"} if source == "file" else None)
    nap = qprof.report(recording).function("nap")
    assert nap["calls"] == 200
    # The program's clock leaves out what a hypervisor took. The sleeps come to 60 ms.
    assert nap["total"]["running_ns"] < recording.witness["nap"]["running_ns"] + 25e6


@pytest.mark.parametrize("options", [
    "--exclude tiny", "--exclude tiny --min-duration 100ms", "--exclude tiny --per-event",
    "--include step --include tiny --max-depth 1", "--include step --env QPROF_METHOD=2"])
def test_the_hooks_of_excluded_calls_are_counted(qprof, options):
    recording = qprof.record(program(), options=options.split())
    report = qprof.report(recording)
    step = report.function("step")
    assert step["calls"] == 500
    assert step["hooks_ns"] > step["self"]["running_ns"] / 4
    is_large = step["hooks_ns"] > step["self"]["wall_ns"] / 5
    assert bool(saying(saying(report["warnings"], "of Self in"), " step (")) == is_large


def test_an_ordinary_recording_has_no_warning(qprof):
    assert qprof.report(qprof.record(program(), "forks")).warnings_but_overhead == []


@pytest.mark.parametrize("route", ROUTES)
def test_a_childs_inherited_calls_have_rows_of_their_own(qprof, route):
    recording = record_through(qprof, route, program(), "forks")
    traces = [recording.trace, *qprof.folder.glob("program.ptrace.[0-9]*")]
    report = qprof.report(*traces)
    own, inherited = report.function("request"), report.function("request [inherited]")
    assert (own["calls"], own["incomplete"], own["inherited"]) == (1, 0, False)
    assert own["total"]["wall_ns"] <= recording.witness["request"]["wall_ns"] * 1.01
    assert inherited["inherited"] and inherited["total"]["wall_ns"] >= 199e6
    assert (inherited["file"], inherited["line"]) == (own["file"], own["line"])
    assert ("main [inherited]", "request [inherited]", "save") in stacks(
        qprof.report("--tree", *traces))
    assert not saying(report["notes"], "abruptly")


def test_inherited_calls_are_marked_in_lookups_diffs_and_exports(qprof):
    trace = qprof.record(program(), "forks").trace
    assert [row["name"] for row in qprof.report("--callers", "request", trace)["callers"]] == [
        "main"]
    assert "request [inherited]" in {
        row["name"] for row in qprof.json("diff", trace, trace)["functions"]}
    for name in ("folded", "chrome", "callgrind"):
        assert "request [inherited]" in qprof.run(
            "export", "--format", name, "-o", "-", trace).stdout


def test_a_probed_call_that_a_child_inherits(qprof):
    need_root()
    need_tracepoints()
    recording = qprof.record(program(instrument=False, link=False), "forks",
                             options=["--probe", "request", "--probe", "save"])
    request = qprof.report(recording).function("request")
    assert (request["calls"], request["incomplete"]) == (1, 0)
    assert any(path.endswith("request [inherited]") for path in call_paths(qprof, recording.trace))


@pytest.mark.parametrize("lines", [0, 3])
def test_an_attach_says_which_threads_were_in_no_recorded_call(qprof, lines):
    server = start_server(qprof, program())
    attachment = Attachment(qprof, server.pid)
    for _ in range(lines):
        tell(server, "")
    attachment.detach()
    warning, = saying(qprof.report(attachment.trace)["warnings"], "open throughout the attach")
    assert "stuck (" in warning and "--sample" in warning
    assert "-finstrument-functions" not in qprof.run("report", attachment.trace).stderr
