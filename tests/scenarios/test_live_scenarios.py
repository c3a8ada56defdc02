"""The scenarios, recorded live with each source and both encodings, against their own clocks."""
import pytest

from support import need_cpus
from support.perf import need_bpf, need_own_perf_events, need_tracepoints, stolen_ns

SOURCES = ["bpf", "perf", "perf-switch", "self", "none"]
pytestmark = [
    pytest.mark.parametrize("source", SOURCES),
    pytest.mark.parametrize("encoding", [[], ["--per-event"]], ids=["packed", "per-event"]),
]


@pytest.fixture
def record(qprof, scenarios, source, encoding):
    if source == "bpf":
        need_bpf()
    elif source == "perf":
        need_tracepoints()
    elif source == "perf-switch":
        need_own_perf_events()

    def run(scenario):
        before = stolen_ns()
        done = qprof.record(scenarios, scenario, options=["--scheduler", source, *encoding])
        report = qprof.report(done)
        assert (report["scheduler"], report["lost_events"]) == (source, 0)
        return report, done.witness, stolen_ns() - before

    return run


def check(report, witness, stolen, name):
    """The stopwatch and the hooks are a few instructions apart, where a preemption may fall."""
    total, told = report.function(name)["total"], witness[name]
    assert total["wall_ns"] == pytest.approx(told["wall_ns"], rel=0.03, abs=20e6)
    if report["scheduler"] == "none":
        assert total["unknown_ns"] == total["wall_ns"]
        return total
    assert total["unknown_ns"] <= 0.01 * total["wall_ns"]
    slack = 0.03 * told["wall_ns"] + stolen
    assert total["running_ns"] == pytest.approx(told["running_ns"], abs=slack)
    return total


@pytest.mark.real_scheduling
def test_states(record, source):
    report, witness, stolen = record("states")
    compute, doze = (check(report, witness, stolen, name) for name in ("compute", "doze"))
    assert report.function("nap")["calls"] == 20
    if source != "none":
        assert compute["blocked_ns"] <= 0.03 * compute["wall_ns"] + stolen
        assert doze["blocked_ns"] > 190e6 - stolen


def test_hop(record, source):
    need_cpus(2)
    report, _, _ = record("hop")
    assert report.function("hop_to")["calls"] == 20
    assert report.function("stay")["migrations"] == 0
    if source != "none":
        assert report.function("hop_to")["migrations"] == 20


@pytest.mark.real_scheduling
def test_contend(record, source):
    report, witness, stolen = record("contend")
    for name in ("left", "right"):
        total = check(report, witness, stolen, name)
        if source != "none":
            waited = witness[name]["wall_ns"] - witness[name]["running_ns"]
            slack = 0.03 * total["wall_ns"] + stolen + 20e6
            assert total["ready_ns"] == pytest.approx(waited, abs=slack)
