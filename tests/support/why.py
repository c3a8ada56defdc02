"""Asks `qprof why`, and checks what must hold of every answer."""
from pathlib import Path

from .qprof import Qprof
from .results import Json

MS = 1_000_000


def why(qprof: Qprof, trace: Path, function: str, *options: object) -> Json:
    answer: Json = qprof.json("why", trace, "--function", function, *options)
    call = answer["call"]
    times = [cause["ns"] for cause in answer["causes"]]
    assert times == sorted(times, reverse=True)
    assert sum(times) == call["wall_ns"] == call["end_ns"] - call["begin_ns"]
    for segment in answer["chain"]:
        assert call["begin_ns"] <= segment["begin_ns"] < segment["end_ns"] <= call["end_ns"]
    return answer


def blamed(answer: Json, kind: str, function: str | None = None, thread: str | None = None) -> int:
    """The time of the causes of a kind, with this innermost function and thread if given."""
    return sum(cause["ns"] for cause in answer["causes"] if cause["kind"] == kind
               and (function is None or cause["stack"][-1:] == [function])
               and thread in (None, cause["thread"]))


def slept(answer: Json, function: str | None = None) -> int:
    return blamed(answer, "timer", function) + blamed(answer, "timer_late", function)


def check_inversion(answer: Json) -> None:
    top = answer["causes"][0]
    assert answer["priority_inversion"] and top["priority_inversion"]
    assert (top["kind"], top["thread"]) == ("preempted", "telemetry")
    assert top["stack"] == ["compress_frame"] and top["ns"] > 90 * MS
    assert [(step["thread"], step["stack"]) for step in top["through"]] == [
        ("control", ["read_sensor"]), ("logger", ["write_log"])]
    assert blamed(answer, "thread", "write_log", "logger") > 5 * MS


def check_spike(answer: Json) -> None:
    assert (answer["call"]["number"], answer["calls"]) == (138, 200)
    assert slept(answer, "reload_config") == answer["call"]["blocked_ns"] > 45 * MS
    assert answer["median"]["blocked_ns"] == 0
    assert not answer["priority_inversion"]


def check_contend(answer: Json) -> None:
    assert blamed(answer, "preempted", "right", "right") > 100 * MS
    assert blamed(answer, "own_code", "left", "left") > 150 * MS
    assert not answer["priority_inversion"]


def check_processes(answer: Json) -> None:
    """The work reads the thread's CPU clock, which is a system call, so part is the kernel's."""
    work = ("thread", "kernel")
    assert sum(blamed(answer, kind, "parse_request", "server") for kind in work) > 20 * MS
    assert sum(blamed(answer, kind, "search_index") for kind in work) > 40 * MS
    sleep = next(cause for cause in answer["causes"] if cause["stack"][-1:] == ["await_backend"])
    assert (sleep["kind"], sleep["thread"]) == ("timer", "finder") and sleep["ns"] > 35 * MS
    assert sleep["pid"] != answer["call"]["pid"]
    assert [step["stack"][-1] for step in sleep["through"]] == ["ask_server", "answer"]


def check_no_bystander(answer: Json, kind: str) -> None:
    """The spinning thread may keep the woken one off the CPU, but it ended no wait."""
    waited = slept(answer) if kind == "timer" else blamed(answer, kind)
    assert waited == answer["call"]["blocked_ns"] > 50 * MS
    assert all(segment["depth"] == 0 for segment in answer["chain"])


def check_sender(answer: Json) -> None:
    """A packet on loopback leads to the thread that sent it, which slept first."""
    assert blamed(answer, "timer", "send_late", "sender") > 50 * MS
    assert blamed(answer, "io") == 0
