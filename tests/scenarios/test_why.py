"""qprof why, on traces of lttng-modules and recorded live."""
import csv
import io
import os
import re
import resource

import pytest

from support import ROOT, build_program, need, need_root
from support.perf import need_tracepoints
from support.why import (MS, blamed, check_contend, check_inversion, check_no_bystander,
                         check_processes, check_sender, check_spike, why)


@pytest.fixture
def stored(qprof, guest_traces):
    def ask(name, function, *options):
        return why(qprof, guest_traces / name, function, "--sysroot", guest_traces / "sysroot",
                   *options)
    return ask


@pytest.fixture
def stored_run(qprof, guest_traces):
    def ask(name, *options, **more):
        return qprof.run("why", guest_traces / name, "--sysroot", guest_traces / "sysroot",
                         *options, **more)
    return ask


def record(qprof, program, *arguments, source="perf"):
    if source == "perf":
        need_tracepoints()
    return qprof.record(program, *arguments, options=["--scheduler", source]).trace


def test_inversion(stored):
    check_inversion(stored("inversion", "read_sensor"))


def test_spike(stored):
    check_spike(stored("spike", "frame"))


@pytest.mark.parametrize("name", ["contend", "container"])
def test_contend(stored, name):
    check_contend(stored(name, "left"))


def test_the_causes_of_a_thread_that_never_sleeps_match_its_states(stored):
    answer = stored("contend", "left")
    assert blamed(answer, "preempted") == answer["call"]["ready_ns"]
    assert blamed(answer, "interrupt") > 0
    assert blamed(answer, "own_code") + blamed(answer, "interrupt") == answer["call"]["running_ns"]


def test_the_text_tells_the_story(stored_run):
    text = stored_run("inversion", "--function", "read_sensor", env={"COLUMNS": 80}).stdout
    assert max(map(len, text.splitlines())) <= 80
    words = " ".join(text.split())
    assert "Priority inversion: control (real-time priority 30) waited for logger" in words
    assert re.search(r"control \(\d+\) waited for logger \(\d+\) to release a lock "
                     r"control in: read_sensor logger woke it in: write_log", words)
    assert "logger in: write_log telemetry in: compress_frame" in words


def test_csv_has_every_cause(stored, stored_run):
    text = stored_run("spike", "--function", "frame", "--format", "csv").stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    causes = stored("spike", "frame")["causes"]
    assert [int(row["ns"]) for row in rows] == [cause["ns"] for cause in causes]
    assert rows[0]["stack"] == "main > frame > reload_config"


def test_choosing_a_thread_does_not_hide_the_others(stored):
    answer = stored("inversion", "read_sensor")
    chosen = stored("inversion", "read_sensor", "--tid", answer["call"]["tid"])
    assert chosen["causes"] == answer["causes"]


def test_a_call_by_number_and_by_time(stored):
    slowest = stored("spike", "frame")["call"]
    assert stored("spike", "frame", "--call", 138)["call"] == slowest
    assert stored("spike", "frame", "--at", slowest["begin_ns"] + MS)["call"] == slowest
    following = stored("spike", "frame", "--call", 139)["call"]
    assert following["number"] == 139 and following["begin_ns"] >= slowest["end_ns"]


def test_the_median_is_the_reports(qprof, stored, guest_traces):
    report = qprof.report(guest_traces / "states", "--sysroot", guest_traces / "sysroot")
    assert stored("states", "nap")["median"]["wall_ns"] == report.function("nap")["p50_ns"]


def test_a_call_cut_by_the_range_is_explained_as_far_as_known(stored):
    begin = stored("inversion", "read_sensor")["call"]["begin_ns"] + 20 * MS
    answer = stored("inversion", "read_sensor", "--begin", begin)
    assert not answer["call"]["complete"] and answer["call"]["begin_ns"] == begin
    assert answer["causes"][0]["thread"] == "telemetry"
    assert any("incomplete" in note for note in answer["notes"])


@pytest.mark.parametrize("name, function", [("lossy", "fib"), ("lossy", "main"),
                                            ("snapshot", "frame"), ("hop", "main")])
def test_awkward_traces_add_up(stored, name, function):
    assert stored(name, function)["causes"]


def test_several_hosts(qprof, scenarios, guest_traces):
    local = record(qprof, scenarios, "spike", source="none")
    both = [guest_traces / "spike", "--sysroot", guest_traces / "sysroot"]
    alone = why(qprof, both[0], "frame", *both[1:])
    named = qprof.report(*both).function("frame")["address"]
    chosen = why(qprof, local, named, *both, "--host", "target")
    assert (chosen["call"], chosen["causes"]) == (alone["call"], alone["causes"])


@pytest.mark.parametrize("options, status, message", [
    (["--call", "1"], 2, "--function"),
    (["--function", "frane"], None, "frame"),
    (["--function", "frame", "--call", "0"], 2, "counted from 1"),
    (["--function", "frame", "--call", "201"], 1, "only 200"),
    (["--function", "frame", "--call", "1", "--at", "1s"], 2, "--at"),
    (["--function", "frame", "--at", "1ms"], 1, "no call of frame is open"),
    (["--function", "frame", "--host", "elsewhere"], 1, "elsewhere"),
])
def test_bad_questions(stored_run, options, status, message):
    done = stored_run("spike", *options, status=status)
    assert done.returncode and message in done.stderr and not done.stdout


@pytest.mark.real_scheduling
def test_live_inversion(qprof, scenarios):
    need_root()
    check_inversion(why(qprof, record(qprof, scenarios, "inversion"), "read_sensor"))


@pytest.mark.real_scheduling
def test_live_spike(qprof, scenarios):
    check_spike(why(qprof, record(qprof, scenarios, "spike"), "frame", "--call", 138))


@pytest.mark.real_scheduling
def test_live_contend(qprof, scenarios):
    check_contend(why(qprof, record(qprof, scenarios, "contend"), "left"))


@pytest.mark.real_scheduling
def test_a_chain_across_processes(qprof):
    check_processes(why(qprof, record(qprof, build_program("waits.c"), "processes"), "ask_server"))


@pytest.mark.real_scheduling
def test_an_interrupted_thread_is_not_blamed(qprof):
    trace = record(qprof, build_program("waits.c"), "bystander")
    check_no_bystander(why(qprof, trace, "time_out"), "timer")
    check_sender(why(qprof, trace, "receive"))


def fsync_waits(path):
    with open(path, "wb", buffering=0) as file:
        file.write(b"x" * (1 << 18))
        before = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
        os.fsync(file)
        return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw > before


@pytest.mark.real_scheduling
def test_disk_io(qprof):
    need(os.major(qprof.folder.stat().st_dev), "a test folder on a block device")
    need(fsync_waits(qprof.folder / "trial"), "a device that makes a writer wait")
    answer = why(qprof, record(qprof, build_program("waits.c"), "disk"), "save")
    assert blamed(answer, "io", "save") > 0
    assert "fsync" in {cause["syscall"] for cause in answer["causes"] if cause["kind"] == "io"}


@pytest.mark.parametrize("source, kind, missing", [
    ("perf-switch", "blocked", "no wake-ups"),
    ("self", "blocked", "no wake-ups"),
    ("none", "unknown", "no scheduler events"),
])
@pytest.mark.real_scheduling
def test_a_weaker_source_says_where_and_what_is_missing(qprof, scenarios, source, kind, missing):
    if source == "perf-switch":
        need_tracepoints()
    answer = why(qprof, record(qprof, scenarios, "spike", source=source), "frame", "--call", 138)
    assert blamed(answer, kind, "reload_config") > 45 * MS
    assert any(missing in note for note in answer["notes"])


@pytest.mark.alone
def test_work_spread_over_many_stacks_is_joined_in_the_text(qprof):
    trace = record(qprof, build_program("waits.c"), "spread", source="none")
    causes = why(qprof, trace, "busy")["causes"]
    places = [(cause["kind"], cause["stack"][-1]) for cause in causes if cause["stack"]]
    assert len(places) == len(set(places)) > 1
    text = qprof.run("why", trace, "--function", "busy").stdout
    assert "here and in callees" in text and len(text.splitlines()) < 100


def test_numbers_follow_the_order_of_entry_among_many_calls(qprof, scenarios):
    trace = record(qprof, scenarios, "calls", 26, source="none")
    count = qprof.report(trace).function("fib")["calls"]
    slowest = why(qprof, trace, "fib")
    assert (slowest["call"]["number"], slowest["calls"]) == (1, count)
    assert any("estimate" in note for note in slowest["notes"])
    begins = []
    for number in (2, count // 2, count):
        call = why(qprof, trace, "fib", "--call", number)["call"]
        assert call["number"] == number
        begins.append(call["begin_ns"])
    assert begins == sorted(set(begins))


@pytest.mark.parametrize("scenario, function", [(("calls", 24), "fib"), (("hop",), "hop_to")])
def test_a_call_by_number_is_the_one_that_the_list_shows(qprof, scenarios, scenario, function):
    trace = record(qprof, scenarios, *scenario, source="self")
    calls = [call for call in qprof.report(trace, "--trace")["trace"] if call["name"] == function]
    for number in (1, 2, 7, len(calls) // 3, len(calls) - 1, len(calls)):
        answer = why(qprof, trace, function, "--call", number)
        listed = calls[number - 1]
        assert answer["call"]["number"] == number and answer["calls"] == len(calls)
        assert all(answer["call"][key] == listed[key] for key in ("begin_ns", "wall_ns"))


def test_a_deep_recursion_gives_an_answer_of_bounded_size(qprof):
    trace = record(qprof, build_program("awkward_stacks.c"), "deep", 50_000, source="none")
    causes = why(qprof, trace, "descend")["causes"]
    assert len(causes) <= 1001 and max(len(cause["stack"]) for cause in causes) == 257


def test_time_in_another_fiber(qprof):
    trace = record(qprof, build_program("awkward_stacks.c"), "two_fibers", source="self")
    answer = why(qprof, trace, "ping_step", "--call", 50)
    elsewhere = [cause for cause in answer["causes"] if cause["kind"] == "fiber"]
    assert elsewhere and all(cause["stack"][:1] != ["ping"] for cause in elsewhere)
    own = [cause for cause in answer["causes"] if cause["kind"] == "own_code"]
    assert {cause["stack"][0] for cause in own} == {"ping"}


def test_calls_that_were_only_counted_give_no_median_call(qprof, scenarios):
    options = ["--scheduler", "none", "--min-duration", "40ms"]
    trace = qprof.record(scenarios, "spike", options=options).trace
    answer = why(qprof, trace, "frame")
    assert answer["calls"] == 200 and answer["median"] is None
    assert any("--min-duration" in note for note in answer["notes"])


@pytest.mark.real_scheduling
def test_the_guide_to_finding_a_spike(qprof):
    need_tracepoints()
    guide = (ROOT / "docs/latency-spike.md").read_text()
    commands = "".join(re.findall(r"^```sh\n(.*?)^```", guide, re.M | re.S))
    (qprof.folder / "examples").symlink_to(ROOT / "examples")
    path = f"{qprof.path.parent}:{os.environ['PATH']}"
    output = qprof.execute("sh", "-ec", commands, env={"PATH": path}).stdout
    assert "logger in: logger > log_pose > rotate_log > compress_log" in output
    assert "woken by logger in logger > log_pose (a lock)" in output
    assert list(qprof.folder.glob("spike.data/snapshot-*"))
    answer = why(qprof, qprof.folder / "spike.data", "control_step")
    assert answer["call"]["wall_ns"] > 30 * MS
