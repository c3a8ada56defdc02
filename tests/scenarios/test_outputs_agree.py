"""Every output is asked who ended the waits of one call, and all give one answer."""
import csv
import json
import re

import pytest

from support import build_program
from support.perf import need_tracepoints
from support.perfetto import events_of, read_perfetto
from support.viewer import Viewer
from support.why import why


def wakers_in_why(answer):
    return {step["other"]["tid"] for step in answer["chain"]
            if step["depth"] == 0 and step["kind"] == "wait"}


def wakers_in_text(qprof, trace, function, call):
    text = qprof.run("why", *trace, "--function", function, "--limit", 0).stdout
    return {int(tid) for tid in re.findall(
        rf"%  \S+ \({call['tid']}\) waited for \S+ \((\d+)\)", text)}


def wakers_in_waits(qprof, trace, call):
    waits = qprof.report(*trace, "--waits", "--tid", call["tid"], "--begin", call["begin_ns"],
                         "--end", call["end_ns"])["waits"]
    assert sum(wait["total_ns"] for wait in waits) == call["ready_ns"] + call["blocked_ns"]
    return {wait["waker_tid"] for wait in waits if wait["kind"] == "thread"}


def wakers_in_drawing(viewer, call):
    summary = viewer.get("summary")
    tids = [thread["tid"] for thread in summary["threads"]]
    begin, end = (call[key] - int(summary["origin"]) for key in ("begin_ns", "end_ns"))
    lanes = viewer.get("timeline", begin=begin, end=end, width=1000,
                       threads=tids.index(call["tid"]))["lanes"]
    assert any(lane["kind"] == "blocked" for lane in lanes)
    return {tids[item[2] - 1] for lane in lanes if lane["kind"] == "wakes"
            for item in lane["items"] if begin <= item[0] <= end}


def wakers_in_chrome(qprof, trace, call):
    exported = json.loads(qprof.run("export", *trace, "--format", "chrome", "-o", "-").stdout)
    events, origin = exported["traceEvents"], int(exported["otherData"]["origin_ns"])
    tids = {event["tid"]: int(match[1]) for event in events if event["name"] == "thread_name"
            and (match := re.search(r"\((\d+)\) states$", event["args"]["name"]))}
    starts = {event["id"]: tids[event["tid"]] for event in events if event["ph"] == "s"}
    return {starts[event["id"]] for event in events
            if event["ph"] == "f" and tids[event["tid"]] == call["tid"]
            and call["begin_ns"] <= origin + round(event["ts"] * 1000) <= call["end_ns"]}


def wakers_in_perfetto(qprof, trace, call):
    qprof.run("export", *trace, "--format", "perfetto", "-o", "exported")
    wakings = [event for packet in read_perfetto(qprof, qprof.folder / "exported")
               for bundle in packet["ftrace_events"] for event in events_of(bundle)
               if call["begin_ns"] <= event["timestamp"][0] <= call["end_ns"]
               and any(waking["pid"] == [call["tid"]] for waking in event["sched_waking"])]
    assert wakings
    return {tid for event in wakings for tid in event["pid"] if tid}


def wakers_in_plugin(qprof, trace, call):
    text = qprof.babeltrace(trace[0], "-c", "filter.qprof.correlate").stdout
    spans = [{key: int(value) for key, value in re.findall(r"(\w+) = (\d+)\b", line)}
             for line in text.splitlines() if 'state = "blocked"' in line]
    spans = [span for span in spans if span["tid"] == call["tid"]
             and call["begin_ns"] <= span["begin_ns"] < call["end_ns"]]
    assert sum(span["duration_ns"] for span in spans) == call["blocked_ns"]
    return {span["waker_tid"] for span in spans} - {0}


def check_agreement(qprof, trace, function, wakers):
    answer = why(qprof, trace[0], function, *trace[1:])
    call = answer["call"]
    viewer = Viewer(qprof, *trace)
    viewer.wait_until_ready()
    in_viewer = viewer.get("why", label=function)
    found = {
        "JSON": wakers_in_why(answer),
        "text": wakers_in_text(qprof, trace, function, call),
        "--waits": wakers_in_waits(qprof, trace, call),
        "viewer": wakers_in_why(in_viewer),
        "drawing": wakers_in_drawing(viewer, call),
        "chrome": wakers_in_chrome(qprof, trace, call),
        "perfetto": wakers_in_perfetto(qprof, trace, call),
        "plugin": wakers_in_plugin(qprof, trace, call),
    }
    viewer.stop()
    expected = {thread["tid"] for thread in qprof.report(*trace)["threads"]
                if thread["name"] in wakers}
    assert len(expected) == len(wakers)
    assert found == dict.fromkeys(found, expected)

    assert (in_viewer["headline"], in_viewer["causes"]) == (answer["headline"], answer["causes"])
    text = qprof.run("why", *trace, "--function", function).stdout
    assert answer["headline"]["text"] in " ".join(text.split())
    rows = csv.DictReader(
        qprof.run("why", *trace, "--function", function, "--format", "csv").stdout.splitlines())
    assert [row["kind"] for row in rows] == [cause["kind"] for cause in answer["causes"]]


@pytest.mark.parametrize("name, function, wakers", [
    ("inversion", "read_sensor", ["logger"]), ("spike", "frame", [])])
def test_on_traces_of_lttng_modules(qprof, guest_traces, name, function, wakers):
    check_agreement(qprof, [guest_traces / name, "--sysroot", guest_traces / "sysroot"], function,
                    wakers)


@pytest.mark.real_scheduling
def test_none_names_the_thread_that_a_timer_interrupted(qprof):
    need_tracepoints()
    trace = qprof.record(build_program("waits.c", link=True), "bystander",
                         options=["--scheduler", "perf"]).trace
    check_agreement(qprof, [trace], "time_out", [])
