"""qprof migrations, report --waits and report --cpus."""
import csv
import io

import pytest

from support import build_program, need_cpus
from support.perf import need_tracepoints
from support.why import MS


@pytest.fixture
def stored(guest_traces):
    return lambda name: [guest_traces / name, "--sysroot", guest_traces / "sysroot"]


def record(qprof, program, scenario):
    need_tracepoints()
    return qprof.record(program, scenario, options=["--scheduler", "perf"]).trace


def waits_in(report, function, kind):
    return [wait for wait in report["waits"]
            if wait["stack"][-1:] == [function] and wait["kind"] == kind]


def check_hops(answer):
    hops = [move for move in answer["migrations"] if move["stack"][-1:] == ["hop_to"]]
    assert [(move["from_cpu"], move["to_cpu"]) for move in hops] == [(0, 1), (1, 0)] * 10
    assert {move["cause"] for move in hops} == {"affinity"}
    row = next(row for row in answer["functions"] if row["name"] == "hop_to")
    assert (row["migrations"], row["migrated_calls"], row["stayed_calls"]) == (20, 20, 0)
    assert row["ready_ns"] == sum(move["ready_ns"] for move in hops) > 0
    return hops


def test_hops_have_their_cause_and_are_ping_pong(qprof, stored):
    answer = qprof.json("migrations", *stored("hop"))
    hops = check_hops(answer)
    assert all(move["ping_pong"] for move in hops)
    [found] = answer["ping_pong"]
    assert (found["tid"], found["cpu"], found["other_cpu"]) == (hops[0]["tid"], 0, 1)
    assert found["migrations"] == sum(move["ping_pong"] for move in answer["migrations"])


@pytest.mark.real_scheduling
def test_live_hops(qprof, scenarios):
    need_cpus(2)
    check_hops(qprof.json("migrations", record(qprof, scenarios, "hop")))


@pytest.mark.real_scheduling
def test_load_balancing(qprof):
    need_cpus(2)
    answer = qprof.json("migrations", record(qprof, build_program("waits.c"), "crowd"))
    causes = [move["cause"] for move in answer["migrations"] if move["stack"] == ["crunch"]]
    assert "load_balance" in causes


def test_the_sums_of_migrations_agree_with_the_report(qprof, stored):
    answer = qprof.json("migrations", *stored("hop"))
    report = qprof.report(*stored("hop"))
    count = sum(thread["migrations"] for thread in report["threads"])
    assert len(answer["migrations"]) == count
    for table in ("causes", "matrix", "threads"):
        assert sum(row["migrations"] for row in answer[table]) == count
    assert {"wakeup", "load_balance", "affinity"} == {row["cause"] for row in answer["causes"]}
    running = {row["tid"]: sum(cpu["running_ns"] for cpu in row["cpus"])
               for row in answer["threads"]}
    assert running == {thread["tid"]: thread["running_ns"] for thread in report["threads"]}
    text = qprof.run("migrations", *stored("hop"), "--format", "csv").stdout
    assert len(list(csv.DictReader(io.StringIO(text)))) == count


def test_migrations_as_text(qprof, stored):
    text = qprof.run("migrations", *stored("hop"), env={"COLUMNS": 80}).stdout
    assert max(map(len, text.splitlines())) <= 80
    for part in ("affinity", "hop_to", "Ping-pong", "From CPU to CPU", "Each migration"):
        assert part in text


def test_waits_pair_the_waiting_and_the_waking_stack(qprof, stored):
    report = qprof.report(*stored("inversion"), "--waits")
    [lock] = waits_in(report, "read_sensor", "thread")
    assert (lock["waker_thread"], lock["waker_stack"]) == ("logger", ["write_log"])
    assert not lock["idle"]
    assert lock["total_ns"] == report.function("read_sensor")["total"]["blocked_ns"]
    assert waits_in(report, "write_log", "preempted")[0]["waker_thread"] == "telemetry"


def test_waits_add_up_to_each_threads_time_off_the_cpu(qprof, stored):
    report = qprof.report(*stored("inversion"), "--waits")
    for name in ("control", "logger", "telemetry"):
        thread = report.thread(name)
        waited = sum(wait["total_ns"] for wait in report["waits"] if wait["thread"] == name)
        assert waited == thread["ready_ns"] + thread["blocked_ns"]


def test_a_sleep_inside_work_delays_it(qprof, stored):
    [sleep] = waits_in(qprof.report(*stored("spike"), "--waits"), "reload_config", "timer")
    assert not sleep["idle"] and sleep["total_ns"] > 50 * MS


@pytest.mark.real_scheduling
def test_an_idle_worker_is_kept_apart(qprof):
    trace = record(qprof, build_program("waits.c"), "pool")
    report = qprof.report(trace, "--waits")
    [idle] = waits_in(report, "take_job", "thread")
    [delay] = waits_in(report, "await_reply", "thread")
    assert idle["idle"] and idle["waker_stack"] == ["main", "queue_job"]
    assert not delay["idle"] and delay["waker_stack"] == ["main", "send_reply"]
    text = qprof.run("report", trace, "--waits").stdout
    assert text.index("send_reply (") < text.index("Idle waits") < text.index("queue_job (")


def test_each_cpus_time_adds_up(qprof, stored):
    report = qprof.report(*stored("contend"), "--cpus")
    assert len(report["cpus"]) == 4
    for cpu in report["cpus"]:
        parts = [cpu[key] for key in ("thread_ns", "interrupt_ns", "idle_ns", "unknown_ns")]
        assert sum(parts) == cpu["total_ns"] == report["end_ns"] - report["begin_ns"]
        assert sum(thread["ns"] for thread in cpu["threads"]) == cpu["thread_ns"]
        assert sum(irq["ns"] for irq in cpu["interrupts"]) == cpu["interrupt_ns"] > 0
    left = next(thread for thread in report["cpus"][0]["threads"] if thread["name"] == "left")
    assert 0.9 < left["ns"] / report.thread("left")["running_ns"] < 1
    assert "[interrupt: timer]" in qprof.run("report", *stored("contend"), "--cpus").stdout


def test_without_a_scheduler_each_says_what_is_missing(qprof, scenarios):
    trace = qprof.record(scenarios, "calls", 5, options=["--scheduler", "none"]).trace
    for view in ("--waits", "--cpus"):
        assert "qprof doctor" in qprof.run("report", trace, view, status=1).stderr
    assert "qprof doctor" in qprof.run("migrations", trace).stdout
