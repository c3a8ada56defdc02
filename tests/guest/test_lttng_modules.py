"""The real kernel tracer: under `qprof record`, and in a session that qprof has no part in."""
import re

import pytest

from support import build_program, parse_witness

RECORD = """
for name in states hop contend; do
    qprof record -o $name -- ./scenarios $name >$name.witness
    qprof record -o $name-per-event --per-event -- ./scenarios $name >$name-per-event.witness
done
ps -e -o stat=,comm= >processes
"""
PLAIN_SESSION = """
lttng-sessiond --daemonize --pidfile="$PWD/daemon"
trap 'pid=$(cat daemon); kill $pid; tail --pid=$pid -f /dev/null' EXIT
lttng create plain --output="$PWD/trace"
lttng enable-event -k 'sched_*'
lttng enable-event -u 'qprof:*'
lttng start
export LTTNG_UST_REGISTER_TIMEOUT=-1 # a busy emulator can take longer than the usual 3 s
for name in states hop; do QPROF_KERNEL_TRACE=1 ./linked $name >>witness; done
lttng destroy
"""


def linked():
    return build_program("scenarios.c", link=True, name="linked")


recorded = pytest.mark.in_guest(RECORD, programs=["scenarios.c"])
plain = pytest.mark.in_guest(PLAIN_SESSION, programs=[linked])
both_encodings = pytest.mark.parametrize("suffix", ["", "-per-event"])


def check_against_witness(report, witness, name, burned_ns=0):
    """A call lies between the CPU time that it burns and the program's stopwatch around it.

    Nothing closer holds under emulation, where one hook may take tens of milliseconds.
    """
    total, told = report.function(name)["total"], witness[name]
    slack = 0.03 * told["wall_ns"]
    assert total["unknown_ns"] == 0
    assert total["wall_ns"] <= told["wall_ns"] + slack
    assert burned_ns - slack <= total["running_ns"] <= told["running_ns"] + slack


def check_states(report, witness):
    check_against_witness(report, witness, "compute", burned_ns=200e6)
    check_against_witness(report, witness, "doze")
    nap = report.function("nap")
    assert nap["calls"] == 20
    assert nap["total"]["blocked_ns"] > 100e6 and nap["total"]["ready_ns"] > 0


def check_hops(report):
    assert report.function("hop_to")["migrations"] == 20
    assert report.function("stay")["migrations"] == 0


def read(qprof, guest, name):
    report = qprof.report(guest.folder / name)
    assert (report["scheduler"], report["lost_events"]) == ("lttng", 0)
    return report, parse_witness(guest.read(f"{name}.witness"))


@recorded
@both_encodings
def test_states(qprof, guest, suffix):
    check_states(*read(qprof, guest, f"states{suffix}"))


@recorded
@both_encodings
def test_hop(qprof, guest, suffix):
    check_hops(read(qprof, guest, f"hop{suffix}")[0])


@recorded
@both_encodings
def test_contend(qprof, guest, suffix):
    report, witness = read(qprof, guest, f"contend{suffix}")
    for name in ("left", "right"):
        check_against_witness(report, witness, name, burned_ns=200e6)
        assert report.function(name)["total"]["ready_ns"] > 50e6


@recorded
def test_no_daemon_is_left(guest):
    living = [line for line in guest.read("processes").splitlines() if not line.startswith("Z")]
    assert not [line for line in living if re.search("lttng-(sessiond|consumerd)", line)]


@plain
def test_plain_session_through_qprof(qprof, guest):
    report = qprof.report(guest.folder / "trace")
    assert report["scheduler"] == "lttng"
    check_states(report, parse_witness(guest.read("witness")))
    check_hops(report)


@plain
def test_plain_session_through_babeltrace(qprof, guest):
    events = qprof.babeltrace(guest.folder / "trace", "-c", "filter.qprof.correlate").stdout
    assert len(re.findall(r'qprof:call: .*"nap"', events)) == 20
    assert len(re.findall(r"qprof:migration: .*hop_to", events)) == 20
    assert "qprof:thread_state: " in events

    table = qprof.babeltrace(guest.folder / "trace", "-c", "sink.qprof.report").stdout
    assert {"compute", "doze", "nap", "hop_to", "stay"} <= set(table.split())
