"""The sources `bpf` and `perf`, sampling and probes on Debian's own kernel."""
import pytest
from support.perf import causes_of_pushes, stacks, unmodified

SCRIPT = """
qprof record -o sampled --scheduler perf --sample -- ./unmodified light mixed >/dev/null
qprof record -o probed --scheduler perf-switch --probe 'step_*' --backtrace -- ./unmodified \\
    step_outer >/dev/null
qprof record -o with-lttng --scheduler lttng --sample -- ./unmodified mixed >/dev/null
qprof record -o with-bpf --scheduler bpf --sample -- ./unmodified light mixed >/dev/null
for source in lttng bpf perf; do
    qprof record -o hop-$source --scheduler $source -- ./scenarios hop >/dev/null
    qprof record -o push-$source --scheduler $source -- ./scheduled push
done
! unshare --time --fork --monotonic=1000 qprof record --scheduler lttng -- true 2>shifted
"""
pytestmark = pytest.mark.in_guest(SCRIPT, programs=[unmodified, "scheduled.c", "scenarios.c"])


@pytest.mark.parametrize("trace", ["sampled", "with-lttng", "with-bpf"])
def test_samples_find_the_wait(guest, qprof, trace):
    found = stacks(qprof.report(guest.folder / trace, "--tree"))
    (usleep,) = [node for path, node in found.items() if path[-2:] == ("mixed", "usleep")]
    assert usleep["total"]["blocked_ns"] > 90e6


def test_probes_count_and_give_backtraces(guest, qprof):
    report = qprof.report(guest.folder / "probed", "--tree")
    assert report.function("step_jump")["incomplete"] == 100
    assert report.function("step_outer")["calls"] == 1
    assert any("main" in path and path[-1] == "step_leaf" for path in stacks(report))


@pytest.mark.parametrize("source", ["lttng", "bpf", "perf"])
def test_a_change_of_affinity_is_the_cause_of_its_migrations(guest, qprof, source):
    moves = qprof.json("migrations", guest.folder / f"hop-{source}")["migrations"]
    causes = [move["cause"] for move in moves if move["stack"][-1:] == ["hop_to"]]
    assert causes == ["affinity"] * 20
    assert causes_of_pushes(qprof, guest.folder / f"push-{source}") == {"affinity"}


def test_lttng_is_refused_in_a_time_namespace(guest):
    assert "time namespace" in guest.read("shifted")
