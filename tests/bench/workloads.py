"""The programs that are profiled, and the peers that profile them too."""
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from support import build_program, need_tool
from support.duktape import build_duktape, parse_counts, quiet_script
from support.lttng import SessionDaemon

from .harness import PROGRAMS, Bench, Run


@dataclass
class Workload:
    name: str
    command: list[object]
    calls: int


def fib_calls(n: int) -> int:
    before, calls = 1, 1
    for _ in range(n - 1):
        before, calls = calls, before + calls + 1
    return calls


def fib(n: int) -> Workload:
    return Workload(f"calls {n}", [build_program("scenarios.c"), "calls", n], fib_calls(n) + 1)


def usual_fib(bench: Bench) -> Workload:
    return fib(bench.size(32, 22))


def duktape_command(bench: Bench, counted: bool = False) -> list[object]:
    return [build_duktape(counted), quiet_script(bench.size(2000, 20))]


def duktape(bench: Bench) -> Workload:
    """Its count varies a little from run to run, as its hash seed is an address."""
    counts = parse_counts(bench.time(*duktape_command(bench, counted=True)).stdout)
    return Workload("Duktape", duktape_command(bench), sum(counts.values()))


def with_floor(bench: Bench, command: list[object]) -> Callable[[], Run]:
    floor = build_program(PROGRAMS / "floor.c", instrument=False, shared=True)
    return lambda: bench.time(*command, env={"LD_PRELOAD": floor})


def under_uftrace(bench: Bench, command: list[object]) -> Run:
    need_tool("uftrace")
    data = bench.fresh("uftrace.data")
    return bench.time("uftrace", "record", "--no-libcall", "-d", data, *command)


def under_stock_lttng(bench: Bench, command: list[object]) -> Run:
    """With the contexts that tell threads apart, and buffers that wait rather than drop."""
    channel = ("--subbuf-size=4M", "--num-subbuf=8", "--blocking-timeout=inf")
    env = {"LD_PRELOAD": "liblttng-ust-cyg-profile.so.1", "LTTNG_UST_ALLOW_BLOCKING": 1}
    with closing(SessionDaemon()) as daemon:
        with daemon.session(bench.fresh("stock"), "lttng_ust_cyg_profile:*",
                            contexts=("vpid", "vtid"), channel=channel):
            return bench.time(*command, env=env)
