"""What a `qprof cc` build costs real programs, against their normal -O2 build alone"""
import shutil
import statistics
from collections.abc import Iterator

from support import build_program

from ..harness import PROGRAMS, Bench, count_calls
from ..real_programs import COMPILERS, HOOKS, REAL_PROGRAMS, XRAY, RealProgram
from ..rows import Row, exactly, versus
from ..turns import WARMING_ROUNDS, Rival, Turns, take_turns

IDLE_AT_MOST = {"GCC": 1.02, "Clang": 1.05}
# A turn's share of a program's work. It is less where every call is recorded.
TURN, SHORT_TURN, TINY_TURN = 0.015, 0.005, 0.001
FLOOR_CALLS = 100_000


def recorder(bench: Bench, *options: str) -> list[object]:
    """Each launch replaces the last one's qprof.data."""
    return [bench.qprof.path, "record", *options, "--"]


def compare(measure: str, turns: Turns, name: str, peer: str, at_most: float | None = None) -> Row:
    ms = turns.ms(peer)
    return versus(measure, ms * turns.ratio(name, peer), peer, ms, "ms", at_most)


def with_defaults(bench: Bench, program: RealProgram, compiler: str) -> Iterator[Row]:
    plain, built = program.build(compiler), program.build(compiler, sites=True)
    size = program.argument(TURN)
    turns = take_turns(bench, bench.size(25, 2), bench.size(24, 1), alone=Rival(plain, size),
                       again=Rival(plain, size), idle=Rival(built, size),
                       recorded=Rival(built, size, recorder(bench)))
    label, report = f"{program.name}, {compiler}", bench.report()
    yield compare(f"{label}: noise (alone, again)", turns, "again", "alone")
    yield compare(f"{label}: not recording", turns, "idle", "alone", IDLE_AT_MOST[compiler])
    yield compare(f"{label}: recording", turns, "recorded", "alone", program.recorded_at_most)
    yield exactly(f"{label}: events lost ({report['scheduler']})", report["lost_events"], 0)


def peers(bench: Bench, program: RealProgram, compiler: str, size: object) -> dict[str, Rival]:
    """Each patches every function as the program starts, and records every call."""
    if compiler == "GCC":
        tool = ["uftrace", "record", "--no-libcall", "-P", ".", "-d", bench.fresh("uftrace.data")]
        rival = Rival(program.build(compiler), size, tool)
        return {"uftrace -P": rival} if shutil.which("uftrace") else {}
    logs = bench.fresh("xray")
    logs.mkdir()
    return {"XRay": Rival(program.build(compiler, *XRAY), size, env={
        "XRAY_OPTIONS": f"patch_premain=true xray_mode=xray-basic xray_logfile_base={logs}/",
        "XRAY_BASIC_OPTIONS": "func_duration_threshold_us=0 max_stack_depth=1000"})}


def every_call(bench: Bench, program: RealProgram, compiler: str) -> Iterator[Row]:
    size, rounds = program.argument(SHORT_TURN), bench.size(30, 2)
    ours = Rival(program.build(compiler, sites=True), size, recorder(bench, "--overhead", "off"))
    floor = build_program(PROGRAMS / "floor.c", instrument=False, shared=True)
    turns = take_turns(bench, rounds, bench.size(5, 1),
                       alone=Rival(program.build(compiler), size), qprof=ours,
                       floor=Rival(build_program(PROGRAMS / "empty_calls.c"), FLOOR_CALLS,
                                   env={"LD_PRELOAD": floor}))
    calls = count_calls(bench.report()) / (rounds + WARMING_ROUNDS)
    floor_ns = turns.ms("floor") * 1e6 / FLOOR_CALLS
    ratio = statistics.median((qprof - alone) / calls / (floor / FLOOR_CALLS)
                              for alone, qprof, floor in zip(*turns.ns.values(), strict=True))
    label = f"{program.name}, {compiler}"
    yield versus(f"{label}: a call, --overhead off", ratio * floor_ns, "floor", floor_ns, "ns",
                 1.25)
    yield compare(f"{label}: --overhead off", turns, "qprof", "alone")
    for name, peer in peers(bench, program, compiler, size).items():
        turns = take_turns(bench, bench.size(10, 1), 1, qprof=ours, **{name: peer})
        yield compare(f"{label}: --overhead off", turns, "qprof", name)


def with_hooks(bench: Bench, program: RealProgram) -> Iterator[Row]:
    size, hooked = program.argument(TINY_TURN), program.build("GCC", *HOOKS)
    turns = take_turns(bench, bench.size(5, 1), bench.size(3, 1),
                       alone=Rival(program.build("GCC"), size), idle=Rival(hooked, size),
                       recorded=Rival(hooked, size, recorder(bench)))
    label = f"{program.name}, -finstrument-functions"
    yield compare(f"{label}: idle", turns, "idle", "alone")
    yield compare(f"{label}: recording", turns, "recorded", "alone")


def measure(bench: Bench) -> Iterator[Row]:
    for program in REAL_PROGRAMS[:bench.size(len(REAL_PROGRAMS), 1)]:
        for compiler in COMPILERS:
            yield from with_defaults(bench, program, compiler)
            yield from every_call(bench, program, compiler)
        yield from with_hooks(bench, program)
