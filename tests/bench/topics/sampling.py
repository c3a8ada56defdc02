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


def top_five_of_perf(bench: Bench, command: list[object]) -> set[str]:
    need_tool("perf")
    bench.time("perf", "record", "--no-buildid-cache", "-e", "cpu-clock:u", "-F", 997, "-o",
               "perf.data", *command)
    listing = bench.time("perf", "report", "-i", "perf.data", "--stdio", "--sort", "symbol").stdout
    return set(re.findall(r"\[\.\] (\S+)", listing)[:5])


def top_five(bench: Bench) -> set[str]:
    rows = sorted(bench.report()["functions"], key=lambda row: -int(row["self"]["running_ns"]))
    return {row["name"] for row in rows[:5]}


def sampling(bench: Bench, name: str, command: list[object]) -> Iterator[Row]:
    runs = bench.race(plain=lambda: bench.time(*command),
                      sampled=lambda: bench.record(*command, options=("--sample",)))
    ms = {rival: least_work_ns(each) / 1e6 for rival, each in runs.items()}
    yield versus(f"--sample: {name}", ms["sampled"], "alone", ms["plain"], "ms", 1.03)
    shared = top_five(bench) & top_five_of_perf(bench, command)
    yield exactly("  of perf's top five functions, also in ours", len(shared), 5)


def probes(bench: Bench, program: object) -> Row:
    run = bench.record(program, "calls", PROBED_CALLS, options=("--probe", "probed"))
    assert bench.report().function("probed")["calls"] == PROBED_CALLS
    return Row("--probe: time a call", f"{run.work_ns / PROBED_CALLS / 1000:.2f} us")


def measure(bench: Bench) -> Iterator[Row]:
    need_tracepoints()
    program = build_program(PROGRAMS / "cpu_bound.c", instrument=False)
    yield from sampling(bench, "eight kernels", [program, "mix", bench.size(400, 50)])
    yield probes(bench, program)
    need(SOURCE.exists(), "Debian's duktape-dev")
    flags = (f"-I{SOURCE.parent}", SOURCE, "-lm")
    duktape = build_program("duktape_shell.c", *flags, instrument=False)
    yield from sampling(bench, "Duktape", [duktape, quiet_script(bench.size(200_000, 20_000))])
