"""record --event, and a trace from perf, with a program that has ROS 2's tracepoints."""
import os
import re

import pytest

from support import ROOT, need, need_tool, parse_witness
from support.isolation import need_own_daemon
from support.perf import (BPF, Attachment, calls, need_own_perf_events, need_tracepoints, stacks,
                          tell)
from support.processes import finish
from support.ros2 import CALLBACKS, ON_SCAN, ON_TIMER, check_blame, robot

EVENTS = ["--event", "ros2:*"]


@pytest.mark.alone
def test_the_guides_commands(qprof):
    guide = (ROOT / "docs/ros2.md").read_text()
    commands = "".join(re.findall(r"^```sh\n(.*?)^```", guide, re.M | re.S))
    qprof.copy(robot())
    need_own_daemon()
    path = f"{qprof.path.parent}:{os.environ['PATH']}"
    done = qprof.execute("sh", "-ec", commands, env={"PATH": path})
    assert "warning" not in done.stderr
    assert calls(qprof.report()) == CALLBACKS and all(name in guide for name in CALLBACKS)
    assert "Planner::on_scan [/robot/planner topic /scan]: call 13 of 20" in done.stdout
    assert "Lidar::on_timer [/robot/lidar timer 5ms]: call 13 of 20" in done.stdout
    assert "ros2:rclcpp_publish [message=0x" in done.stdout
    assert re.search(r"^ *41 .* any$", done.stdout, re.M)
    assert ON_SCAN.encode() in (qprof.folder / "robot.perfetto").read_bytes()


@pytest.mark.parametrize("source", [BPF, "perf", "perf-switch", "self"])
@pytest.mark.alone
def test_every_source(qprof, source):
    has_wakers = source in ("bpf", "perf")
    if source != "self":
        (need_tracepoints if has_wakers else need_own_perf_events)()
    recording = qprof.record(robot(), options=["--scheduler", source, *EVENTS])
    report = qprof.report(recording)
    assert calls(report) == CALLBACKS
    total, witness = report.function(ON_SCAN)["total"], recording.witness["on_scan"]
    assert witness["within_ns"] <= total["wall_ns"] <= witness["around_ns"]
    assert (total["blocked_ns"] > 0) == (source != "self")
    if has_wakers:
        check_blame(qprof, recording.trace)


@pytest.mark.parametrize("route", [[], ["--per-event"]])
def test_callbacks_nest_with_instrumented_calls(qprof, route):
    recording = qprof.record(robot(instrument=True), options=[*route, "--event", "*"])
    report = qprof.report(recording, "--tree")
    assert calls(report).items() >= {**CALLBACKS, "announce": (82, 0), "main": (1, 0)}.items()
    assert stacks(report)["spin_planner", ON_SCAN, "plan"]["calls"] == 20
    assert stacks(report)["main", ON_TIMER, "publish"]["calls"] == 20
    marks = qprof.report(recording, "--trace")["marks"]
    assert [mark["name"] for mark in marks].count("saving the map at scan 12") == 1
    through = qprof.babeltrace(recording.trace, "-c", "filter.qprof.correlate",
                               "-p", "pass-through=true").stdout
    assert through.count("ros2:callback_start:") == 41
    assert through.count(f'function = "{ON_SCAN}"') == 20 and "qprof_" not in through


def test_no_other_process_is_recorded(qprof, sessiond):
    """A robot that the recorded shell did not start runs while a session takes its events."""
    with sessiond.session(qprof.folder / "theirs", "ros2:*"):
        other = qprof.spawn(robot(), "wait")
        assert other.stdout.readline() == "ready\n"
        recorder = qprof.start("record", *EVENTS, "--event", "typo:*", "--", "sh", "-c",
                               'echo ready; read line; "$0"', robot())
        assert recorder.stdout.readline() == "ready\n"
        finish(other, input="\n")
        said = finish(recorder, input="\n").stderr
    assert calls(qprof.report()) == CALLBACKS
    assert re.findall(r"--event '(.*)' matches no", said) == ["typo:*"]


def test_attach(qprof, sessiond):
    process = qprof.spawn(robot(), "wait")
    assert process.stdout.readline() == "ready\n"
    attachment = Attachment(qprof, process.pid, *EVENTS)
    assert "on_scan" in tell(process, "")
    finish(attachment.process)
    assert calls(qprof.report(attachment.trace)) == CALLBACKS


def test_a_trace_that_perf_converted(qprof):
    need_tool("perf")
    need_tracepoints()
    script = 'mount -t tracefs tracefs /sys/kernel/tracing; perf sched record -o perf.data "$0"'
    output = qprof.execute("unshare", "--mount", "sh", "-c", script, qprof.copy(robot())).stdout
    converted = qprof.execute("perf", "data", "convert", "-i", "perf.data", "--to-ctf", "ctf",
                              status=None)
    need(converted.returncode == 0, "a perf that can write CTF")
    report = qprof.report("ctf", "--threads")
    waited_ns = parse_witness(output)["on_scan"]["within_ns"]
    assert report["scheduler"] == "perf"
    assert any(thread["name"] == "robot" and thread["blocked_ns"] + thread["ready_ns"]
               > 0.9 * waited_ns for thread in report["threads"])


def test_a_wrong_pattern_is_refused(qprof):
    assert "PROVIDER:NAME" in qprof.run("record", "--event", "ros2", "true", status=2).stderr
