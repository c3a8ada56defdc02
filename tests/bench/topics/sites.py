"""What a `qprof cc` build costs real programs, against their normal -O2 build alone"""
import shutil
from collections.abc import Iterator

from ..harness import Bench, Run, count_calls, least_work_ns
from ..real_programs import COMPILERS, REAL_PROGRAMS, RealProgram
from ..rows import Row, exactly, versus
from ..workloads import usual_fib, with_floor

IDLE_AT_MOST = {"GCC": 1.02, "Clang": 1.05}
# What records every call gets this share of the work, so that its trace stays small.
SHORT = 0.1


def work_ms(runs: dict[str, list[Run]]) -> dict[str, float]:
    return {name: least_work_ns(each) / 1e6 for name, each in runs.items()}


def with_defaults(bench: Bench, program: RealProgram, compiler: str) -> Iterator[Row]:
    plain, built = program.build(compiler), program.build(compiler, sites=True)
    size = program.argument(bench.size(1, 0.01))
    ms = work_ms(bench.race(alone=lambda: bench.time(plain, size),
                            idle=lambda: bench.time(built, size),
                            recorded=lambda: bench.record(built, size)))
    label, report = f"{program.name}, {compiler}", bench.report()
    yield versus(f"{label}: not recording", ms["idle"], "alone", ms["alone"], "ms",
                 IDLE_AT_MOST[compiler])
    yield versus(f"{label}: recording", ms["recorded"], "alone", ms["alone"], "ms",
                 program.recorded_at_most)
    yield exactly(f"{label}: events lost ({report['scheduler']})", report["lost_events"], 0)


def under_peer(bench: Bench, program: RealProgram, compiler: str, size: object) -> Run:
    """Each patches every function as the program starts, and records every call."""
    if compiler == "GCC":
        return bench.time("uftrace", "record", "--no-libcall", "-P", ".", "-d",
                          bench.fresh("uftrace.data"), program.build(compiler), size)
    logs = bench.fresh("xray")
    logs.mkdir()
    return bench.time(program.build(compiler, "-fxray-instrument", sites=True), size, env={
        "XRAY_OPTIONS": f"patch_premain=true xray_mode=xray-basic xray_logfile_base={logs}/",
        "XRAY_BASIC_OPTIONS": "func_duration_threshold_us=0 max_stack_depth=1000"})


def every_call(bench: Bench, program: RealProgram, compiler: str, floor_ns: float) -> Iterator[Row]:
    plain, built = program.build(compiler), program.build(compiler, sites=True)
    size = program.argument(bench.size(SHORT, 0.002))
    rivals = {"alone": lambda: bench.time(plain, size),
              "qprof": lambda: bench.record(built, size, options=("--overhead", "off"))}
    peer = "uftrace -P" if compiler == "GCC" else "XRay"
    if compiler == "Clang" or shutil.which("uftrace"):
        rivals[peer] = lambda: under_peer(bench, program, compiler, size)
    ms, label = work_ms(bench.race(**rivals)), f"{program.name}, {compiler}"
    ns = (ms["qprof"] - ms["alone"]) * 1e6 / count_calls(bench.report())
    yield versus(f"{label}: a call, --overhead off", ns, "floor", floor_ns, "ns", 1.25)
    yield versus(f"{label}: --overhead off", ms["qprof"], "alone", ms["alone"], "ms")
    if peer in ms:
        yield versus(f"{label}: --overhead off", ms["qprof"], peer, ms[peer], "ms")


def with_hooks(bench: Bench, program: RealProgram) -> Iterator[Row]:
    plain, hooked = program.build("GCC"), program.build("GCC", instrument=True)
    size = program.argument(bench.size(0.02, 0.0005))
    ms = work_ms(bench.race(alone=lambda: bench.time(plain, size),
                            idle=lambda: bench.time(hooked, size),
                            recorded=lambda: bench.record(hooked, size)))
    label = f"{program.name}, -finstrument-functions"
    yield versus(f"{label}: idle", ms["idle"], "alone", ms["alone"], "ms")
    yield versus(f"{label}: recording", ms["recorded"], "alone", ms["alone"], "ms")


def measure(bench: Bench) -> Iterator[Row]:
    fib = usual_fib(bench)
    floor_ns = least_work_ns(bench.race(floor=with_floor(bench, fib.command))["floor"]) / fib.calls
    for program in REAL_PROGRAMS[:bench.size(len(REAL_PROGRAMS), 1)]:
        for compiler in COMPILERS:
            yield from with_defaults(bench, program, compiler)
            yield from every_call(bench, program, compiler, floor_ns)
        yield from with_hooks(bench, program)
