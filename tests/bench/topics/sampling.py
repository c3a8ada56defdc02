"""What sampling and probes cost, and whether sampling agrees with perf"""
import re
from collections.abc import Iterator

from support import build_program, need_tool
from support.duktape import SOURCE, quiet_script
from support.needs import need
from support.perf import need_tracepoints

from ..harness import PROGRAMS, Bench, least_work_ns
from ..rows import Row, exactly, versus

PROBED_CALLS = 100_000


def top_five_of_perf(bench: Bench, command: list[object]) -> dict[str, float]:
    """With each one's percentage of the CPU time."""
    need_tool("perf")
    bench.time("perf", "record", "--no-buildid-cache", "-e", "cpu-clock:u", "-F", 997, "-o",
               "perf.data", *command)
    listing = bench.time("perf", "report", "-i", "perf.data", "--stdio", "--sort", "symbol").stdout
    rows = re.findall(r"([\d.]+)% +\[\.\] (\S+)", listing)
    return {name: float(share) for share, name in rows[:5]}


def our_shares(bench: Bench) -> dict[str, float]:
    """Largest first."""
    rows = [(row["self"]["running_ns"], row["name"]) for row in bench.report()["functions"]]
    total = sum(ns for ns, _ in rows)
    return {name: 100 * ns / total for ns, name in sorted(rows, reverse=True)}


def sampling(bench: Bench, name: str, command: list[object], ranked: bool) -> Iterator[Row]:
    """In a flat profile the ranks are chance, also between two runs of perf; the shares are not."""
    runs = bench.race(plain=lambda: bench.time(*command),
                      sampled=lambda: bench.record(*command, options=("--sample",)))
    ms = {rival: least_work_ns(each) / 1e6 for rival, each in runs.items()}
    yield versus(f"--sample: {name}", ms["sampled"], "alone", ms["plain"], "ms", 1.03)
    ours, theirs = our_shares(bench), top_five_of_perf(bench, command)
    shared = len(theirs.keys() & list(ours)[:5])
    label = "  of perf's top five, also in ours"
    yield exactly(label, shared, 5) if ranked else Row(label, str(shared))
    apart = max(abs(ours.get(function, 0) - share) for function, share in theirs.items())
    yield Row("  their shares differ by at most", f"{apart:.1f} points")


def probes(bench: Bench, program: object) -> Row:
    run = bench.record(program, "calls", PROBED_CALLS, options=("--probe", "probed"))
    assert bench.report().function("probed")["calls"] == PROBED_CALLS
    return Row("--probe: time a call", f"{run.work_ns / PROBED_CALLS / 1000:.2f} us")


def measure(bench: Bench) -> Iterator[Row]:
    need_tracepoints()
    program = build_program(PROGRAMS / "cpu_bound.c", instrument=False)
    yield from sampling(bench, "eight kernels", [program, "mix", bench.size(400, 50)], True)
    yield probes(bench, program)
    need(SOURCE.exists(), "Debian's duktape-dev")
    flags = (f"-I{SOURCE.parent}", SOURCE, "-lm")
    duktape = build_program("duktape_shell.c", *flags, instrument=False)
    script = quiet_script(bench.size(200_000, 20_000))
    yield from sampling(bench, "Duktape", [duktape, script], False)
