"""Jumps, exceptions, signal handlers, fibers and recursion, through every route."""
import collections

import pytest

from support import build_program
from support.duktape import build_duktape, parse_counts
from support.routes import ROUTES, call_paths, record_through

every_route = pytest.mark.parametrize("route", ROUTES)


def stacks(*flags, **options):
    return build_program("awkward_stacks.c", *flags, link=True, **options)


@every_route
@pytest.mark.parametrize("compiler, flag", [
    ("gcc", "-O0"), ("gcc", "-D_FORTIFY_SOURCE=2"), ("clang", "-O2")])
def test_calls_left_by_longjmp_end_at_the_jump(qprof, route, compiler, flag):
    recording = record_through(qprof, route, stacks(flag, compiler=compiler), "jump")
    assert call_paths(qprof, recording.trace) == {
        "jump": (1, 0), "jump/a": (0, 1), "jump/a/b": (0, 1), "jump/c": (1, 0)}
    # The sleep of 200 ms comes after the jump.
    assert qprof.report(recording).function("jump")["self"]["wall_ns"] >= 200e6


def test_jumps_that_bypass_libc_leave_the_stack_bounded(qprof):
    recording = record_through(qprof, "file", stacks(), "unseen_jumps")
    assert call_paths(qprof, recording.trace) == {
        "unseen_jumps": (1, 0),
        "unseen_jumps/run_up": (0, 100),
        "unseen_jumps/run_up/leap": (0, 100),
    }


@pytest.mark.parametrize("route", ["packed", "per-event"])
def test_duktape_throwing(qprof, route):
    throws = 2000 if route == "packed" else 100
    script = (f"var n = 0; for (var i = 0; i < {throws}; i++) "
              "try { throw i; } catch (e) { n++; } n")
    recording = record_through(qprof, route, build_duktape(counted=True), script)
    assert recording.stdout.splitlines()[0] == f"result {throws}"
    report = qprof.report("--tree", recording)
    counted = sorted(parse_counts(recording.stdout).values())
    assert sorted(row["calls"] + row["incomplete"] for row in report["functions"]) == counted
    assert report.function("duk_err_longjmp")["incomplete"] == throws
    assert max(node["depth"] for node in report["tree"]) < 60


ATTEMPT = "entry/app::attempt(int)"
GUARDED = f"{ATTEMPT}/app::rethrow(int)/app::guarded(int)"
EXCEPTION_PATHS = {
    "entry": (1, 0),
    "entry/app::recover()": (1, 0),
    ATTEMPT: (10, 0),
    f"{ATTEMPT}/app::recover()": (10, 0),
    f"{ATTEMPT}/app::rethrow(int)": (0, 10),
    f"{ATTEMPT}/app::rethrow(int)/app::recover()": (10, 0),
    GUARDED: (0, 10),
    f"{GUARDED}/app::Guard::~Guard()": (10, 0),
    f"{GUARDED}/app::pass_through(int)": (0, 10),
    f"{GUARDED}/app::pass_through(int)/app::Box<int>::fail(int)": (0, 10),
}


def paths_below(paths, top):
    return {path.removeprefix(top): calls for path, calls in paths.items() if top in path}


@every_route
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-O2", "-fno-pie", "-no-pie"]], ids=" ".join)
def test_exceptions_give_one_tree(qprof, route, compiler, flags):
    program = build_program("awkward_exceptions.cc", *flags, compiler=compiler, link=True)
    recording = record_through(qprof, route, program)
    assert recording.stdout == qprof.execute(program).stdout
    assert paths_below(call_paths(qprof, recording.trace), "main/") == EXCEPTION_PATHS


@pytest.mark.parametrize("compiler, library", [
    ("g++", "-static-libstdc++"),
    ("clang++", "-static-libstdc++"),
    ("clang++", "-stdlib=libc++"),
])
@pytest.mark.parametrize("route", ["per-event", "file"])
def test_exceptions_with_other_cxx_libraries(qprof, route, compiler, library):
    program = build_program("awkward_exceptions.cc", library, compiler=compiler, link=True)
    recording = record_through(qprof, route, program)
    assert recording.stdout == qprof.execute(program).stdout
    assert paths_below(call_paths(qprof, recording.trace), "main/") == EXCEPTION_PATHS


def test_plugins_of_a_c_program_bring_different_cxx_libraries(qprof):
    plugins = [
        build_program("awkward_exceptions.cc", flag, shared=True, compiler="clang++")
        for flag in ("-stdlib=libc++", "-stdlib=libstdc++", "-static-libstdc++")
    ]
    recording = qprof.record(build_program("entry_caller.c"), *plugins, *plugins)
    report = qprof.report("--tree", recording)
    paths = collections.Counter()
    stack = []
    for node in report["tree"]:
        stack[node["depth"]:] = [node["name"]]
        paths["/".join(stack)] += node["calls"] + node["incomplete"]
    assert paths == {path: 6 * sum(calls) for path, calls in EXCEPTION_PATHS.items()}


def test_the_first_exception_needs_nothing_of_the_loader(qprof):
    plugin = build_program("early_thrower.cc", shared=True)
    recording = qprof.record(build_program("entry_caller.c"), plugin, timeout=30)
    assert recording.stdout == "dlerror() is kept\n"


@every_route
@pytest.mark.parametrize("scenario", ["signals", "signal_stack"])
def test_handlers_that_interrupt_the_hooks(qprof, route, scenario):
    recording = record_through(qprof, route, stacks(), scenario)
    report = qprof.report(recording)
    for name, witness in recording.witness.items():
        assert report.function(name)["calls"] == witness["calls"]
    assert not any(row["incomplete"] for row in report["functions"])
    assert report["lost_events"] == 0


@pytest.mark.parametrize("route", ["packed", "file"])
def test_handlers_that_jump_out_of_the_hooks(qprof, route):
    recording = record_through(qprof, route, stacks(), "signal_jumps")
    report = qprof.report("--tree", recording)
    jumps = recording.witness["in_handler"]["calls"]
    assert report.function("in_handler")["calls"] == jumps
    assert report.function("signal_jumps")["calls"] == 1
    assert abs(report.function("work")["calls"] - recording.witness["work"]["calls"]) <= jumps
    assert max(node["depth"] for node in report["tree"]) <= 3
    assert not report.warnings_but_overhead


@every_route
def test_fibers_keep_their_own_stacks(qprof, route):
    recording = record_through(qprof, route, stacks(), "two_fibers")
    expected = {"two_fibers": (1, 0), "two_fibers/work": (2, 0)}
    for name in ("ping", "pong"):
        expected |= {name: (1, 0), f"{name}/{name}_step": (100, 0)}
        expected[f"{name}/{name}_step/pass"] = (100, 0)
    assert call_paths(qprof, recording.trace) == expected


@every_route
def test_deep_recursion_is_exact(qprof, route):
    report = qprof.report(record_through(qprof, route, stacks(), "deep", 100_000))
    descend = report.function("descend")
    assert (descend["calls"], descend["incomplete"]) == (100_000, 0)
    assert descend["total"]["wall_ns"] == descend["max_ns"] == descend["self"]["wall_ns"]


def test_recursion_past_the_limit_is_noted(qprof):
    report = qprof.report(record_through(qprof, "file", stacks(), "deep", 1_100_000))
    assert report.function("descend")["calls"] == 1_000_000
    assert "deeper than 1000000" in " ".join(report["warnings"])
