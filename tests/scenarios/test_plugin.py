"""The components of the plugin, in pipelines of the stock babeltrace2."""
import json
import re
import sys

import pytest

from support import need

PYTHON_SINK = """
import bt2, json, sys
correlate = bt2.ComponentSpec.from_named_plugin_and_component_class(
    "qprof", "correlate", params={"sysroot": sys.argv[2]})
for message in bt2.TraceCollectionMessageIterator(sys.argv[1], correlate):
    if isinstance(message, bt2._EventMessageConst):
        fields = {key: str(value) for key, value in message.event.payload_field.items()}
        time = message.default_clock_snapshot.ns_from_origin
        print(json.dumps({"event": message.event.name, "time": time, **fields}))
"""


@pytest.fixture
def sysroot(guest_traces):
    return f'sysroot="{guest_traces / "sysroot"}"'


def calls_of(text, function):
    lines = [line for line in text.splitlines() if f'function = "{function}"' in line]
    return [{key: int(value) for key, value in re.findall(r"(\w+) = (\d+)\b", line)}
            for line in lines]


def test_the_filter_agrees_with_the_report(qprof, guest_traces, sysroot):
    trace = guest_traces / "hop"
    text = qprof.babeltrace(trace, "-c", "filter.qprof.correlate", "-p", sysroot).stdout
    row = qprof.report(trace, "--sysroot", guest_traces / "sysroot").function("hop_to")
    calls = calls_of(text, "hop_to")
    assert len(calls) == 20
    assert {key: sum(call[key] for call in calls) for key in row["total"]} == row["total"]
    assert len(re.findall(r'qprof:migration.*stack = "main > hop_to"', text)) == 20
    assert "qprof:thread_state" in text


def test_the_trimmer_may_come_before(qprof, guest_traces, sysroot):
    trace = guest_traces / "spike"
    report = qprof.report(trace, "--sysroot", guest_traces / "sysroot", "--trace")
    frames = [call for call in report["trace"] if call["name"] == "frame"]
    address = report.function("frame")["address"]
    middles = [call["begin_ns"] + call["wall_ns"] // 2 for call in (frames[9], frames[20])]
    seconds = ",".join(f"{ns // 10**9}.{ns % 10**9:09}" for ns in middles)
    text = qprof.babeltrace(trace, "--timerange", seconds,
                            "-c", "filter.qprof.correlate", "-p", sysroot).stdout
    # The trimmer has taken the state dump away, and with it the names.
    assert [call["complete"] for call in calls_of(text, address)] == [0] + [1] * 10 + [0]


def test_the_ctf_sink_may_come_after(qprof, guest_traces, sysroot):
    pipeline = (guest_traces / "states", "-c", "filter.qprof.correlate", "-p", sysroot)
    qprof.babeltrace(*pipeline, "-c", "sink.ctf.fs", "-p", 'path="stored"')
    stored = calls_of(qprof.babeltrace("stored").stdout, "nap")
    assert len(stored) == 20 and stored == calls_of(qprof.babeltrace(*pipeline).stdout, "nap")


def test_a_python_sink_gets_events_in_order(qprof, guest_traces):
    need(qprof.execute(sys.executable, "-c", "import bt2", status=None).returncode == 0,
         "python3-bt2")
    done = qprof.execute(sys.executable, "-c", PYTHON_SINK, guest_traces / "contend",
                         guest_traces / "sysroot", env=qprof.plugin_env())
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert [event["time"] for event in events] == sorted(event["time"] for event in events)
    left = qprof.report(guest_traces / "contend").thread("left")
    ready = [int(event["duration_ns"]) for event in events
             if event["tid"] == str(left["tid"]) and event.get("state") == "ready"]
    assert sum(ready) == left["ready_ns"]


@pytest.mark.parametrize("parameters, options", [
    ("format=json", ["--format", "json"]),
    ("view=tree,sort=self", ["--tree", "--sort", "self"]),
    ("view=callers,function=nap,format=csv", ["--callers", "nap", "--format", "csv"]),
    ('view=threads,limit=3,begin="100ms",end=0.5',
     ["--threads", "-n", 3, "--begin", "100ms", "--end", "0.5"]),
])
def test_the_sink_prints_what_the_command_does(qprof, guest_traces, sysroot, parameters, options):
    trace = guest_traces / "states"
    sink = qprof.babeltrace(trace, "-c", "sink.qprof.report", "-p", f"{sysroot},{parameters}")
    command = qprof.run("report", trace, "--sysroot", guest_traces / "sysroot", *options)
    assert sink.stdout == command.stdout


def test_a_packed_recording_passes_through(qprof, scenarios):
    recording = qprof.record(scenarios, "calls", 15)
    text = qprof.babeltrace(recording.trace, "-c", "filter.qprof.correlate").stdout
    assert len(calls_of(text, "fib")) == 1973
    report = qprof.babeltrace(recording.trace, "-c", "sink.qprof.report", "-p", "format=json")
    assert json.loads(report.stdout)["functions"] == qprof.report(recording)["functions"]


@pytest.mark.parametrize("component", ["filter.qprof.correlate", "sink.qprof.report"])
def test_a_wrong_parameter_is_named(qprof, guest_traces, component):
    done = qprof.babeltrace(guest_traces / "hop", "-c", component, "-p", "colour=red", status=1)
    assert "no parameter 'colour'" in done.stderr
