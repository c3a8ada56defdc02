"""The perf source, sampling and probes on Debian's own kernel."""
import pytest
from support.perf import stacks, unmodified

SCRIPT = """
qprof record -o sampled --scheduler perf --sample -- ./unmodified light mixed >/dev/null
qprof record -o probed --scheduler perf-switch --probe 'step_*' --backtrace -- ./unmodified \\
    step_outer >/dev/null
qprof record -o with-lttng --scheduler lttng --sample -- ./unmodified mixed >/dev/null
"""
pytestmark = pytest.mark.in_guest(SCRIPT, programs=[unmodified])


@pytest.mark.parametrize("trace", ["sampled", "with-lttng"])
def test_samples_find_the_wait(guest, qprof, trace):
    found = stacks(qprof.report(guest.folder / trace, "--tree"))
    (usleep,) = [node for path, node in found.items() if path[-2:] == ("mixed", "usleep")]
    assert usleep["total"]["blocked_ns"] > 90e6


def test_probes_count_and_give_backtraces(guest, qprof):
    report = qprof.report(guest.folder / "probed", "--tree")
    assert report.function("step_jump")["incomplete"] == 100
    assert report.function("step_outer")["calls"] == 1
    assert any("main" in path and path[-1] == "step_leaf" for path in stacks(report))
