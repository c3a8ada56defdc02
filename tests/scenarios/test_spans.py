"""--span, marks, ROS 2's events and perf's CTF, in scripted traces whose times are exact."""
import json
import re

import pytest

from support.ctf import write_ctf
from support.perf import calls, stacks
from support.why import blamed, why

US = 1000
REQUEST = ("--span", "request=app:begin,app:end")
BY_ID = ("--span", "request=app:begin,app:end,id")


def event(time_us, name, tid=7, pid=7, /, **payload):
    return time_us, name, {"vpid": pid, "vtid": tid}, payload


def begin(time_us, number=0, tid=7):
    return event(time_us, "app:begin", tid, id=number, path=f"/a {number}")


def end(time_us, number=0, tid=7):
    return event(time_us, "app:end", tid, id=number)


def enter(time_us, address):
    return event(time_us, "lttng_ust_cyg_profile:func_entry", addr=address)


def leave(time_us, address):
    return event(time_us, "lttng_ust_cyg_profile:func_exit", addr=address)


def listed(qprof, trace, *options):
    return [(call["name"], call["wall_ns"] // US, call["complete"])
            for call in qprof.report(trace, "--trace", *options)["trace"]]


def slices(qprof, trace, *options):
    """Those of the Chrome export, which must nest on each track."""
    text = qprof.run("export", trace, "--format", "chrome", "-o", "-", *options).stdout
    found = [item for item in json.loads(text)["traceEvents"] if item.get("cat") in
             ("block", "function")]
    for a in found:
        for b in found:
            assert a["tid"] != b["tid"] or not (
                a["ts"] < b["ts"] < a["ts"] + a["dur"] < b["ts"] + b["dur"])
    return found


@pytest.fixture
def overlapping(qprof):
    return write_ctf(qprof.folder / "t", [begin(10, 1), begin(20, 2), begin(25, 1, tid=8),
                                          end(40, 1), end(45, 1, tid=8), end(70, 2)])


def test_a_field_pairs_overlapping_spans(qprof, overlapping):
    report = qprof.report(overlapping, "--trace", *BY_ID)
    assert [(call["tid"], call["wall_ns"] // US, call["tags"]) for call in report["trace"]] == [
        (7, 30, {"id": 1, "path": "/a 1"}), (7, 50, {"id": 2, "path": "/a 2"}),
        (8, 20, {"id": 1, "path": "/a 1"})]
    request = report.function("request")
    assert (request["calls"], request["incomplete"]) == (3, 0)
    assert request["total"]["wall_ns"] == request["self"]["wall_ns"] == (60 + 20) * US
    assert sorted(item["dur"] for item in slices(qprof, overlapping, *BY_ID)) == [20, 30, 50]
    slowest = why(qprof, overlapping, "request", *BY_ID)["call"]
    assert (slowest["wall_ns"], slowest["tags"]["id"]) == (50 * US, 2)
    qprof.run("view", overlapping, *BY_ID, "--html", "page.html")


def test_rules_for_the_same_calls_count_them_once(qprof, overlapping):
    assert calls(qprof.report(overlapping, *BY_ID, *BY_ID)) == {"request": (3, 0)}
    said = qprof.run("report", overlapping, *BY_ID, *REQUEST, status=2).stderr
    assert "by different fields" in said
    trace = write_ctf(qprof.folder / "two ends", [begin(1), end(2), begin(3), event(4, "app:fail")])
    report = qprof.report(trace, *REQUEST, "--span", "request=app:begin,app:fail")
    assert calls(report) == {"request": (2, 0)}


@pytest.mark.parametrize("name", ["_Z5parsei", "~ load", "module:a", "0x10"])
def test_any_name_of_a_span_chooses_it(qprof, overlapping, name):
    answer = qprof.json("calls", overlapping, "--span", f"{name}=app:begin,app:end", "-f", name)
    assert (answer["function"], len(answer["calls"])) == (name, 3)


def test_with_no_field_spans_nest(qprof, overlapping):
    assert [wall for _, wall, _ in listed(qprof, overlapping, *REQUEST)] == [60, 20, 20]


def test_one_event_can_be_both_ends(qprof, overlapping):
    assert ("lap", 10, True) in listed(qprof, overlapping, "--span", "lap=app:begin,app:begin")


def test_a_span_outlives_the_helpers_that_emit_its_events(qprof):
    trace = write_ctf(qprof.folder / "t", [
        enter(1, 0xa), enter(10, 0xb), begin(12), leave(15, 0xb), enter(20, 0xc), leave(50, 0xc),
        enter(60, 0xd), end(62), leave(66, 0xd), leave(101, 0xa)])
    report = qprof.report(trace, "--tree", *REQUEST)
    assert {path: (node["calls"], node["total"]["wall_ns"] // US)
            for path, node in stacks(report).items()} == {
        ("0xa",): (1, 100), ("0xa", "0xb"): (1, 5), ("0xa", "request"): (1, 50),
        ("0xa", "request", "0xc"): (1, 30), ("0xa", "0xd"): (1, 6)}
    assert sum(row["self"]["wall_ns"] for row in report["functions"]) == 100 * US
    assert len(slices(qprof, trace, *REQUEST)) == 5


def test_unpaired_events_are_incomplete_calls(qprof):
    trace = write_ctf(qprof.folder / "t", [end(5, 9), begin(10, 1), begin(30, 1), end(35, 1),
                                           begin(40, 2), event(90, "app:tick")])
    assert listed(qprof, trace, *BY_ID) == [("request", 0, False), ("request", 20, False),
                                            ("request", 5, True), ("request", 50, False)]


def test_events_around_a_loss_do_not_make_a_complete_call(qprof):
    trace = write_ctf(qprof.folder / "t", [begin(1), end(2), begin(10)],
                      [end(500), begin(510), end(512), event(600, "app:tick")])
    assert [wall for _, wall, whole in listed(qprof, trace, *REQUEST) if whole] == [1, 2]


@pytest.mark.parametrize("span, status, cause", [
    ("request", 2, "takes NAME=BEGIN_EVENT"), ("=app:begin,app:end", 2, "takes NAME="),
    ("r=app:begin,app:end,id,more", 2, "takes NAME="),
    ("r=app:begin,app:finish", 1, "no event 'app:finish'"),
    ("r=app:begin,app:end,path", 1, "app:end has no field 'path'")])
def test_a_wrong_span_lists_the_events(qprof, overlapping, span, status, cause):
    said = qprof.run("report", overlapping, "--span", span, status=status).stderr
    assert cause in said and "app:begin (3): id, path" in said


def test_other_events_are_marks(qprof):
    trace = write_ctf(qprof.folder / "t", [
        event(1, "lttng_ust_statedump:start"), event(2, "app:tick", count=3),
        event(3, "lttng_ust_tracef:event", msg="cache is cold")])
    marks = qprof.report(trace, "--trace")["marks"]
    assert [mark["name"] for mark in marks] == ["app:tick", "cache is cold"]
    assert "app:tick [count=3] (mark)" in qprof.run("report", trace, "--trace").stdout
    exported = json.loads(qprof.run("export", trace, "--format", "chrome", "-o", "-").stdout)
    assert [item["args"]["tags"] for item in exported["traceEvents"]
            if item.get("cat") == "mark"] == [{"count": 3}, {"msg": "cache is cold"}]


def lttng_switch(time_us, old, new, state=0):
    return time_us, "sched_switch", {}, {
        "prev_comm": f"t{old}", "prev_tid": old, "prev_prio": 20, "prev_state": state,
        "next_comm": f"t{new}", "next_tid": new, "next_prio": 20}


def test_the_scheduler_names_the_thread_without_a_context(qprof):
    write_ctf(qprof.folder / "t/kernel", [lttng_switch(1, 0, 7), lttng_switch(20, 7, 8),
                                          lttng_switch(50, 8, 7), lttng_switch(99, 7, 0, 1)],
              domain="kernel")
    write_ctf(qprof.folder / "t/ust", [(time_us, name, {}, {"id": 0}) for time_us, name in (
        (10, "app:begin"), (30, "app:begin"), (35, "app:end"), (60, "app:end"))])
    found = qprof.report("t", "--trace", *REQUEST)["trace"]
    assert [(call["tid"], call["running_ns"], call["ready_ns"]) for call in found] == [
        (7, 20 * US, 30 * US), (8, 5 * US, 0)]
    assert blamed(why(qprof, qprof.folder / "t", "request", *REQUEST), "preempted",
                  thread="t8") == 30 * US


def test_the_plugin_takes_spans_and_passes_events_through(qprof, overlapping):
    correlate = (overlapping, "-c", "filter.qprof.correlate", "-p",
                 'span=["request=app:begin,app:end,id"]')
    through = (*correlate, "-p", "pass-through=true")
    names = re.compile(r"(app:\w+|qprof:call):").findall
    assert names(qprof.babeltrace(*correlate).stdout) == ["qprof:call"] * 3
    assert names(qprof.babeltrace(*through).stdout) == (
        ["app:begin"] * 3 + ["app:end", "qprof:call"] * 3)
    qprof.babeltrace(*through, "-c", "sink.ctf.fs", "-p", 'path="copy"')
    assert len(names(qprof.babeltrace("copy").stdout)) == 9
    report = (overlapping, "-c", "sink.qprof.report", "-p")
    assert "request" in qprof.babeltrace(*report, 'span="request=app:begin,app:end"').stdout
    assert "app:begin (3)" in qprof.babeltrace(*report, 'span="r=a,b"', status=1).stderr


def test_callbacks_of_one_address_or_name_stay_apart(qprof):
    script = []

    def emit(name, pid, **payload):
        script.append(event(len(script) + 1, f"ros2:{name}", pid, pid, **payload))

    for pid, node, timers in ((7, "a", (10, 20)), (8, "b", (10,))):
        emit("rcl_node_init", pid, node_handle=1, node_name=node, namespace="/")
        for timer in timers:
            emit("rcl_timer_init", pid, timer_handle=timer, period=2500000)
            emit("rclcpp_timer_callback_added", pid, timer_handle=timer, callback=timer)
            emit("rclcpp_callback_register", pid, callback=timer, symbol="tick()")
            emit("rclcpp_timer_link_node", pid, timer_handle=timer, node_handle=1)
    for pid, callback in ((7, 10), (8, 10), (7, 20), (7, 10), (8, 0xff)):
        emit("callback_start", pid, callback=callback)
        emit("callback_end", pid, callback=callback)
    report = qprof.report(write_ctf(qprof.folder / "t", script))
    assert calls(report) == {
        "tick() [/a timer 2.5ms]": (2, 0), "tick() [/a timer 2.5ms #2]": (1, 0),
        "tick() [/b timer 2.5ms]": (1, 0), "callback 0xff": (1, 0)}
    assert "before the nodes start" in report["warnings"][0]


def perf_event(time_us, name, current, flags=0, **payload):
    return time_us, f"sched:sched_{name}", {}, {
        "perf_tid": current, "perf_pid": current, "common_flags": flags, "common_pid": current,
        **payload}


def perf_switch(time_us, old, new, state=0):
    return perf_event(time_us, "switch", old, prev_comm=f"t{old}", prev_pid=old, prev_prio=120,
                      prev_state=state, next_comm=f"t{new}", next_pid=new, next_prio=120)


def test_ctf_from_perf(qprof):
    """The second wake-up is an interrupt's, which only happens to find t8 on the CPU."""
    trace = write_ctf(qprof.folder / "t", [
        perf_switch(10, 0, 7), perf_switch(20, 7, 8, 1),
        perf_event(50, "waking", 8, comm="t7", pid=7), perf_switch(55, 8, 7),
        perf_switch(60, 7, 8, 1), perf_event(70, "waking", 8, 0x09, comm="t7", pid=7),
        perf_switch(71, 8, 7), perf_switch(80, 7, 0, 1)], domain="kernel")
    report = qprof.report(trace, "--threads")
    thread = report.thread("t7")
    assert (report["scheduler"], thread["pid"]) == ("perf", 7)
    assert [thread[f"{state}_ns"] // US for state in ("running", "ready", "blocked")] == [24, 6, 40]
    for at, by_t8 in (("20us", 30 * US), ("55us", 0)):
        assert blamed(qprof.json("why", trace, "--tid", 7, "--at", at), "thread") == by_t8


@pytest.mark.parametrize("name, cpu, cause", [
    ("sched:sched_switch", None, "which CPU"), ("sched_switch", 0, "not known"),
    ("ftrace:sched_switch", 0, "not known")])
def test_unusable_scheduler_events_get_a_warning(qprof, name, cpu, cause):
    script = [(time_us, name, {}, perf_switch(0, 7, 8)[3]) for time_us in (1, 2)]
    trace = write_ctf(qprof.folder / "t", script, domain="kernel", cpu=cpu)
    said = qprof.run("report", trace, status=1).stderr
    assert f"{name} look like the scheduler's" in said and cause in said
