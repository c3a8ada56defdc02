"""What must hold of a recording of tests/programs/delays.c, from any source that can tell."""
from pathlib import Path

from .qprof import Qprof
from .results import Json
from .why import MS, blamed, why


def measured(output: str) -> dict[str, int]:
    return {name: int(value) for name, value in map(str.split, output.splitlines())}


def causes(answer: Json, kind: str) -> list[Json]:
    return [cause for cause in answer["causes"] if cause["kind"] == kind]


def check_minor_faults(qprof: Qprof, trace: Path, own: dict[str, int]) -> None:
    answer = why(qprof, trace, "touch_memory")
    [cause] = causes(answer, "page_fault")
    count = own["minor_faults"]
    assert cause["stack"] == ["touch_memory"] and count <= cause["page_faults"] < count + 10
    assert cause["ns"] > blamed(answer, "own_code") / 2
    assert f"({cause['page_faults']} minor)" in cause["text"]
    assert qprof.report(trace).function("touch_memory")["page_faults"] == cause["page_faults"]
    assert " Faults " in qprof.run("report", trace).stdout
    assert [wait["page_faults"] for wait in qprof.report(trace, "--waits")["waits"]
            if wait["stack"] == ["touch_memory"] and wait["kind"] == "page_fault"
            ] == [cause["page_faults"]]


def check_kernel_time(qprof: Qprof, trace: Path, estimated: bool) -> None:
    answer = why(qprof, trace, "read_random")
    [cause] = causes(answer, "kernel")
    assert (cause["syscall"], cause["time_estimated"]) == ("read", estimated)
    assert cause["ns"] > 0.6 * (answer["call"]["running_ns"] - blamed(answer, "interrupt"))
    assert ("estimated" in cause["text"]) == estimated


def check_late_timer(qprof: Qprof, trace: Path, own: dict[str, int]) -> None:
    answer = why(qprof, trace, "sleep_until")
    late = blamed(answer, "timer_late")
    afterwards = answer["call"]["wall_ns"] - answer["call"]["blocked_ns"]
    assert 0 < late <= own["late_ns"] + MS and late > own["late_ns"] - afterwards - 2 * MS
    assert blamed(answer, "timer") <= 21 * MS


def check_senders(qprof: Qprof, trace: Path) -> None:
    for function in "ask_by_udp", "ask_by_tcp":
        answer = why(qprof, trace, function)
        [wait] = [part for part in answer["chain"] if (part["depth"], part["kind"]) == (0, "wait")]
        assert wait["end_ns"] - wait["begin_ns"] == answer["call"]["blocked_ns"]
        assert wait["other"]["thread"] == "server" and blamed(answer, "thread", "plan", "server")


def check_locks(qprof: Qprof, trace: Path, *options: object) -> None:
    locks = [lock for lock in qprof.report(trace, "--locks", *options)["locks"]
             if lock["symbol"] != "condition_mutex"
             and any(place["stack"] in (["take_locks"], ["await_events"])
                     for place in lock["waiters"])]
    assert sorted(lock["symbol"] for lock in locks) == [
        "plain_mutex", "robust_mutex", "rwlock+8", "timed_mutex"]
    for lock in locks:
        [waiter], [releaser] = lock["waiters"], lock["releasers"]
        assert (waiter["stack"], releaser["thread"]) == (["take_locks"], "holder")
        assert releaser["stack"] == ([] if lock["symbol"] == "rwlock+8" else ["release"])
    waited = why(qprof, trace, "take_locks")["call"]["blocked_ns"]
    assert sum(lock["total_ns"] for lock in locks) == waited


def check_priorities(qprof: Qprof, trace: Path, has_policy: bool) -> None:
    rival = {"policy": "SCHED_BATCH" if has_policy else None, "priority": None, "nice": 19}
    own = {"policy": "SCHED_OTHER" if has_policy else None, "priority": None, "nice": 18}
    cause = next(cause for cause in causes(why(qprof, trace, "share_cpu"), "preempted")
                 if cause["thread"] == "rival")
    assert (cause["preemption"]["by"], cause["preemption"]["of"]) == (rival, own)
    [thread] = qprof.report(trace, "--tid", cause["tid"])["threads"]
    assert rival.items() <= thread.items()
    assert "nice 19" in qprof.run("report", trace, "--threads", "--tid", cause["tid"]).stdout
