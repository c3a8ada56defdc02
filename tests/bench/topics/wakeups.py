"""How often wake-up latency agrees with cyclictest's own, to 10% or 10 µs"""
from collections.abc import Iterator

from support.cyclictest import latencies_us

from ..harness import Bench
from ..rows import Row, exactly, versus


def measure(bench: Bench) -> Iterator[Row]:
    runs = [latencies_us(bench.qprof) for _ in range(bench.size(8, 1))]
    for key in runs[0]:
        pairs = sorted(run[key] for run in runs)
        ours, theirs = pairs[len(pairs) // 2]
        yield versus(f"{key}: the middle run", ours, "cyclictest", theirs, "µs")
        agreeing = sum(abs(ours - theirs) <= max(10, theirs / 10) for ours, theirs in pairs)
        yield exactly(f"{key}: runs that agree", agreeing, len(runs))
