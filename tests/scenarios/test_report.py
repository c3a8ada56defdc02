"""`qprof report` on traces of real lttng-modules: figures, views, formats and filters."""
import contextlib
import csv
import fcntl
import io
import json
import os
import pty
import struct
import termios

import pytest

from support import build_program

PARTS = ("running_ns", "ready_ns", "blocked_ns")


@pytest.fixture
def stored(guest_traces):
    return lambda name: (guest_traces / name, "--sysroot", guest_traces / "sysroot")


@pytest.mark.parametrize("name", ["states", "hop", "contend", "container", "inversion", "spike"])
def test_figures_equal_an_independent_reading(qprof, stored, guest_traces, name):
    report = qprof.report(*stored(name))
    assert (report["schema"], report["scheduler"], report["lost_events"]) == (1, "lttng", 0)
    for expected in json.loads((guest_traces / name / "expected.json").read_text())["functions"]:
        row = report.function(expected["name"])
        assert (row["calls"], row["migrations"]) == (expected["calls"], expected["migrations"])
        for part in ("wall_ns", *PARTS):
            assert row["total"][part] == expected[part], (expected["name"], part)


def test_threads_of_a_container_have_the_kernels_ids(qprof, stored):
    report = qprof.report(*stored("container"))
    assert (report.thread("left")["tid"], report.thread("right")["tid"]) == (272, 273)
    assert all(thread["tid"] for thread in report["threads"])


def test_loss_is_counted_and_its_time_unknown(qprof, stored):
    report = qprof.report(*stored("lossy"))
    main, fib = report.function("main"), report.function("fib")
    assert report["lost_events"] == 4166
    assert "4166 events were lost" in report["warnings"][0]
    assert (main["calls"], main["incomplete"]) == (0, 1)
    assert 0 < fib["total"]["unknown_ns"] <= main["total"]["unknown_ns"]
    assert fib["self"]["wall_ns"] <= fib["total"]["wall_ns"] <= main["total"]["wall_ns"]


def test_a_snapshot_begins_inside_a_call(qprof, stored):
    report = qprof.report(*stored("snapshot"))
    assert [report.function("frame")[key] for key in ("calls", "incomplete")] == [57, 1]
    assert [report.function("main")[key] for key in ("calls", "incomplete")] == [0, 1]


def test_percentiles_leave_the_spike_to_the_maximum(qprof, stored):
    frame = qprof.report(*stored("spike")).function("frame")
    calls = qprof.report(*stored("spike"), "--trace")["trace"]
    durations = sorted(call["wall_ns"] for call in calls if call["name"] == "frame")
    assert (frame["min_ns"], frame["max_ns"]) == (durations[0], durations[199])
    assert frame["mean_ns"] == sum(durations) // 200
    assert frame["p50_ns"] == pytest.approx(durations[99], rel=0.008)
    assert frame["p99_ns"] == pytest.approx(durations[197], rel=0.008)


def test_functions_alone_are_unknown_and_say_why(qprof, guest_traces):
    arguments = (guest_traces / "states/ust", "--sysroot", guest_traces / "sysroot")
    nap = qprof.report(*arguments).function("nap")
    assert nap["calls"] == 20 and nap["total"]["unknown_ns"] == nap["total"]["wall_ns"] > 0
    assert "no scheduler events" in qprof.run("report", *arguments).stdout


def test_the_scheduler_alone_shows_threads_and_says_why(qprof, guest_traces):
    done = qprof.run("report", guest_traces / "contend/kernel")
    assert "-finstrument-functions" in done.stderr
    assert "Switches" in done.stdout and " left\n" in done.stdout


def test_the_domains_may_be_named_apart_and_twice(qprof, stored, guest_traces):
    trace, *options = stored("hop")
    apart = qprof.report(trace / "ust", trace / "kernel", trace, *options)
    assert apart.function("hop_to") == qprof.report(trace, *options).function("hop_to")


def test_tree(qprof, stored):
    tree = qprof.report(*stored("states"), "--tree")["tree"]
    assert [(node["depth"], node["name"], node["calls"]) for node in tree] == [
        (0, "main", 1), (1, "doze", 1), (2, "nap", 20), (1, "compute", 1)]
    assert sum(node["self"]["wall_ns"] for node in tree) == tree[0]["total"]["wall_ns"]
    by_running = qprof.run("report", *stored("states"), "--tree", "--sort", "running").stdout
    assert by_running.index("    compute") < by_running.index("    doze")


def test_callers(qprof, stored):
    report = qprof.report(*stored("spike"), "--callers", "frame")
    assert [(arc["name"], arc["calls"]) for arc in report["callers"]] == [("main", 200)]
    assert [(arc["name"], arc["calls"]) for arc in report["callees"]] == [("reload_config", 1)]
    assert report["callers"][0]["total"] == report.function("frame")["total"]


def test_an_unknown_function_lists_close_matches(qprof, stored):
    done = qprof.run("report", *stored("spike"), "--callers", "relaod_config", status=1)
    assert "reload_config" in done.stderr and not done.stdout


def test_csv_has_the_figures_of_json(qprof, stored):
    report = qprof.report(*stored("states"))
    text = qprof.run("report", *stored("states"), "--format", "csv", "--sort", "calls").stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert rows[0]["name"] == "nap" and len(rows) == len(report["functions"])
    for row in rows:
        function = report.function(row["name"])
        assert [int(row[part]) for part in PARTS] == [function["total"][part] for part in PARTS]
        assert (row["file"], int(row["line"])) == (function["file"], function["line"])


def test_two_ranges_add_up_to_the_whole(qprof, stored):
    whole = qprof.report(*stored("states"))
    naps = [call for call in qprof.report(*stored("states"), "--trace")["trace"]
            if call["name"] == "nap"]
    middle = naps[10]["begin_ns"] + naps[10]["wall_ns"] // 2
    before = qprof.report(*stored("states"), "--end", middle).function("nap")
    after = qprof.report(*stored("states"), "--begin", f"{middle - whole['begin_ns']}ns")
    after = after.function("nap")
    assert [(half["calls"], half["incomplete"]) for half in (before, after)] == [(10, 1), (9, 1)]
    for part in PARTS:
        assert before["total"][part] + after["total"][part] == whole.function("nap")["total"][part]


def test_pid_and_tid_select(qprof, stored):
    left = qprof.report(*stored("contend")).thread("left")
    assert qprof.report(*stored("contend"), "--tid", left["tid"]).names == {"left"}
    process = qprof.report(*stored("contend"), "--pid", left["pid"])
    assert process.names == {"main", "left", "right"}
    assert {thread["pid"] for thread in process["threads"]} == {left["pid"]}


@pytest.mark.parametrize("width", [50, 80, 132])
def test_the_table_fits_the_terminal(qprof, stored, width):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, width, 0, 0))
    qprof.run("report", *stored("inversion"), stdout=theirs)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while more := terminal.read(65536):
            shown += more
    text = shown.decode()
    assert max(len(line) for line in text.splitlines()) <= width
    for title in "Calls Total Self Running Ready Blocked Migr Min Mean p50 p99 Max".split():
        assert title in text


@pytest.mark.parametrize("arguments, status, remedy", [
    (["--sort", "speed"], 2, "choose one of"),
    (["--format", "xml"], 2, "text, json or csv"),
    (["--colour"], 2, "--help"),
    (["--tree", "--threads"], 2, "choose one"),
    (["--pid", "abc"], 2, "such as 1234"),
    (["--begin", "soon"], 2, "30ms"),
    (["--begin", "2s", "--end", "1s"], 2, "must lie after"),
    (["--pid", "99999"], 1, "--threads"),
    (["--begin", "1h"], 1, "--threads"),
])
def test_a_wrong_option_names_the_remedy(qprof, stored, arguments, status, remedy):
    done = qprof.run("report", *stored("states"), *arguments, status=status)
    assert remedy in done.stderr and len(done.stderr.splitlines()) == 1 and not done.stdout


def test_no_trace_names_the_remedy(qprof):
    assert "qprof record" in qprof.run("report", status=1).stderr
    (qprof.folder / "empty é").mkdir()
    assert "no trace in empty é" in qprof.run("report", "empty é", status=1).stderr
    (qprof.folder / "empty é/metadata").write_text("nonsense")
    assert "too damaged" in qprof.run("report", "empty é", status=1).stderr


def test_a_full_disk_is_a_failure(qprof, stored):
    with open("/dev/full", "w") as full:
        assert "No space left" in qprof.run("report", *stored("hop"), stdout=full, status=1).stderr


def test_a_truncated_trace_gives_its_first_part(qprof, stored, guest_traces):
    qprof.execute("cp", "-r", guest_traces / "spike", "cut")
    stream = max((qprof.folder / "cut/ust").rglob("u_?"), key=lambda path: path.stat().st_size)
    stream.chmod(0o644)
    os.truncate(stream, stream.stat().st_size // 2 + 3)
    report = qprof.report("cut", "--sysroot", guest_traces / "sysroot")
    assert 0 < report.function("frame")["calls"] < 200
    assert report.names <= {"main", "frame", "reload_config"}
    assert any("truncated" in warning for warning in report["warnings"])


def test_names_stay_text(qprof):
    recording = qprof.record(build_program("odd_names.c"))
    assert '=1,"\x1b[2J\ufffd' in {thread["name"] for thread in qprof.report(recording)["threads"]}
    assert '=1,"\\x1b[2J' in qprof.run("report", recording.trace, "--threads", "-n", 0).stdout
    text = qprof.run("report", recording.trace, "--threads", "--format", "csv").stdout
    assert any(row["name"].startswith("'=1,\"") for row in csv.DictReader(io.StringIO(text)))
