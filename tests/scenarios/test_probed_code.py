"""Probes count each call once and harm nothing, whatever the compiler made of the function."""
import platform

import pytest
from support import build_program, need, need_tool
from support.perf import calls, probe, stacks

MS = 1e6
BUILDS = [("gcc", "-O2"), ("gcc", "-Os"), ("gcc", "-O2", "-no-pie", "-fno-pie"), ("clang", "-Os")]


def shapes(compiler="gcc", *flags):
    return build_program("probed_shapes.c", *flags, compiler=compiler, instrument=False)


def probe_all(qprof, names, *command):
    more = [word for name in names[1:] for word in ("--probe", name)]
    return probe(qprof, names[0], *command, options=more)


@pytest.mark.parametrize("build", BUILDS, ids=" ".join)
def test_loops_are_no_calls_and_recursion_is(qprof, build):
    names = ["last_node", "is_even", "descend", "dispatch"]
    recording = probe_all(qprof, names, shapes(*build), "loop", "recursion", "requests")
    assert calls(qprof.report(recording)) == {
        "last_node": (20, 0), "is_even": (101, 0), "descend": (100, 0), "dispatch": (6, 0)}


def test_functions_that_jump_to_each_other_nest(qprof):
    report = qprof.report(probe(qprof, "is_*", shapes(), "recursion"), "--tree")
    assert calls(report) == {"is_even": (101, 0), "is_odd": (100, 0)}
    assert ("is_even", "is_odd", "is_even") in stacks(report)


@pytest.mark.parametrize("flags", [("-O3",), ("-O3", "-flto"), ("-O3", "-no-pie", "-fno-pie")],
                         ids=" ".join)
def test_a_function_with_several_symbols_is_one(qprof, flags):
    need(platform.machine() == "x86_64", "x86-64, where resolvers are decoded")
    program = shapes("gcc", *flags)
    symbols = qprof.execute("nm", program).stdout
    for clone in ("scale.constprop", "split.part", "with_cold_part.cold", "for_each_cpu.avx2"):
        assert clone in symbols
    expected = {"scale": (105, 0), "split": (20, 0), "with_cold_part": (10, 0),
                "for_each_cpu": (5, 0), "indirect": (5, 0)}
    recording = probe_all(qprof, list(expected), program, "clones")
    assert calls(qprof.report(recording)) == expected
    assert "not probed" not in recording.stderr


@pytest.mark.parametrize("options", [(), ("--sample",)], ids=str)
def test_a_stack_taken_in_a_probed_function_does_not_rename_it(qprof, options):
    need(platform.machine() == "x86_64", "x86-64, where resolvers are decoded")
    report = qprof.report(probe(qprof, "indirect_doze", shapes(), "doze", options=options))
    assert report.function("indirect_doze")["calls"] == 1
    assert "chosen_doze" not in calls(report)


def test_functions_at_one_address_are_named_together(qprof):
    need_tool("ld.lld")
    program = shapes("clang", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all")
    [(name, count)] = calls(qprof.report(probe(qprof, "twin_b", program, "twins"))).items()
    assert "twin_a" in name and "twin_b" in name and count == (2, 0)


def test_a_call_lasts_through_its_jump_to_a_library(qprof):
    request = qprof.report(probe(qprof, "request", shapes(), "requests")).function("request")
    assert request["calls"] == 6 and request["max_ns"] >= 200 * MS


@pytest.mark.parametrize("flags", [(), ("-D_FORTIFY_SOURCE=2",)], ids=str)
def test_a_call_ends_at_the_longjmp_that_leaves_it(qprof, flags):
    program = shapes("gcc", *flags)
    report = qprof.report(probe_all(qprof, ["jump_out", "dispatch"], program, "jump_and_sleep"))
    assert calls(report) == {"jump_out": (0, 1), "dispatch": (1, 0)}
    assert report.function("jump_out")["total"]["wall_ns"] < 500 * MS


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_exceptions_pass_through_probed_calls(qprof, compiler):
    program = build_program("probed_thrower.cc", compiler=compiler, instrument=False)
    recording = probe_all(qprof, ["risky", "qsort"], program)
    assert recording.stdout == qprof.execute(program).stdout
    report = qprof.report(recording)
    assert calls(report) == {"risky": (2, 1), "qsort": (0, 1)}
    assert report.function("risky")["total"]["wall_ns"] < 500 * MS


def test_fibers_and_backtraces_work_as_without_probes(qprof):
    program = shapes("gcc", "-DWITH_STACK_TRICKS")
    names = ["fiber_step", "yield", "count_callers"]
    recording = probe_all(qprof, names, program, "stack_tricks")
    assert recording.stdout == qprof.execute(program, "stack_tricks").stdout
    report = qprof.report(recording, "--tree")
    assert calls(report) == {"fiber_step": (20, 0), "yield": (20, 0), "count_callers": (1, 0)}
    assert set(stacks(report)) == {("fiber_step",), ("fiber_step", "yield"), ("count_callers",)}


def test_the_user_may_insist_on_return_probes(qprof):
    program = shapes("gcc", "-DWITH_STACK_TRICKS")
    assert "--probe-unsafe" in probe(qprof, "request", program, "requests").stderr
    recording = probe(qprof, "request", program, "requests", options=["--probe-unsafe"])
    assert qprof.report(recording).function("request")["max_ns"] >= 200 * MS


def test_a_plugin_that_is_opened_later_may_throw_through_a_probed_call(qprof):
    plugin = build_program("probed_thrower.cc", shared=True, instrument=False)
    recording = probe(qprof, "dispatch", build_program("probed_host.c", instrument=False), plugin)
    assert recording.stdout == "caught\nsurvived\n"
    assert calls(qprof.report(recording)) == {"dispatch": (1, 0)}


def test_hand_written_fibers_are_noticed(qprof):
    need(platform.machine() == "x86_64", "x86-64")
    recording = probe(qprof, "yield", build_program("own_fibers.c", instrument=False))
    assert recording.stdout == "done\n"
    assert calls(qprof.report(recording)) == {"yield": (20, 0)}
