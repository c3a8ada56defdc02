"""What each scheduler source adds to a context switch, a system call and a request to Redis"""
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from support import build_program, need_tool, wait_until
from support.needs import need_root
from support.processes import finish
from support.remote import free_ports, listens

from ..harness import PROGRAMS, Bench, Run
from ..rows import Row, versus

# The targets are those of the default source.
TARGETS = {"switch": 1.25, "call": 1.05, "redis": 1.10}


def working_sources(bench: Bench) -> list[str]:
    return re.findall(r"^  (lttng|bpf|perf|perf-switch) +works", bench.time_qprof("doctor").stdout,
                      re.MULTILINE)


def recorder(bench: Bench, source: str, *options: str) -> list[object]:
    """What goes before a command. For the source `alone`, nothing."""
    if source == "alone":
        return []
    return [bench.qprof.path, "record", "-o", bench.fresh("qprof.data"), "--scheduler", source,
            *options, "--"]


def least(bench: Bench, count: int, sources: list[str], run: Callable[[str], Run]
          ) -> dict[str, float]:
    """Each run prints its nanoseconds."""
    runs = bench.race(**{source: partial(run, source) for source in ["alone", *sources]})
    return {name: min(int(run.stdout) for run in each) / count for name, each in runs.items()}


def rows(label: str, kind: str, sources: list[str], ns: dict[str, float]) -> Iterator[Row]:
    for source in sources:
        yield versus(f"{label}: {source}", ns[source], "alone", ns["alone"], "ns",
                     TARGETS[kind] if source == "bpf" else None)


def switches(bench: Bench, program: Path, sources: list[str]) -> Iterator[Row]:
    need_tool("perf")
    count = bench.size(300_000, 10_000)

    def run(source: str) -> Run:
        if source == "peer":
            return bench.time("perf", "sched", "record", "-q", "--no-buildid-cache", "-o",
                              "perf.data", program, "switch", count)
        return bench.time(*recorder(bench, source), program, "switch", count)

    ns = least(bench, count, [*sources, "peer"], run)
    yield from rows("a context switch", "switch", sources, ns)
    if "bpf" in sources:
        yield versus("a context switch: bpf", ns["bpf"], "perf sched", ns["peer"], "ns", 1)


def system_calls(bench: Bench, program: Path, sources: list[str]) -> Iterator[Row]:
    count = bench.size(1_000_000, 50_000)

    def inside(source: str) -> Run:
        return bench.time(*recorder(bench, source), program, "call", count)

    def outside(source: str) -> Run:
        recorded = bench.qprof.spawn(*recorder(bench, source), "sh", "-c", "echo; read -r _")
        assert recorded.stdout and recorded.stdout.readline()
        run = bench.time(program, "call", count)
        finish(recorded, input="\n")
        return run

    yield from rows("a system call", "call", sources, least(bench, count, sources, inside))
    yield from rows("  in another program", "call", sources, least(bench, count, sources, outside))


def redis(bench: Bench, sources: list[str]) -> Iterator[Row]:
    need_tool("redis-server", "redis-benchmark", "redis-cli")
    count = bench.size(100_000, 5_000)

    def run(source: str) -> Run:
        (port,) = free_ports(1)
        server = bench.qprof.spawn(*recorder(bench, source, "--sample"), "redis-server", "--bind",
                                   "127.0.0.1", "--port", port, "--save", "", "--loglevel",
                                   "warning")
        wait_until(lambda: listens(port), "Redis")

        def cpu_seconds() -> float:
            info = bench.time("redis-cli", "-p", port, "info", "cpu").stdout
            return sum(map(float, re.findall(r"used_cpu_(?:sys|user):([\d.]+)", info)))

        before = cpu_seconds()
        load = bench.time("redis-benchmark", "-p", port, "-q", "-t", "get", "-n", count)
        spent = cpu_seconds() - before
        bench.time("redis-cli", "-p", port, "shutdown", "nosave")
        finish(server)
        return Run(load.seconds, str(round(spent * 1e9)))

    yield from rows("Redis's CPU a request, --sample", "redis", sources,
                    least(bench, count, sources, run))


def measure(bench: Bench) -> Iterator[Row]:
    need_root()
    sources = working_sources(bench)
    program = build_program(PROGRAMS / "kernel_costs.c", instrument=False)
    yield from switches(bench, program, sources)
    yield from system_calls(bench, program, sources)
    yield from redis(bench, sources)
