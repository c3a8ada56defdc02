"""Fibers of ucontext, of Boost.Context and written by hand, and blocks in C++ coroutines."""
import pytest

from support import build_program
from support.fibers import FIBER_PATHS
from support.routes import ROUTES, call_paths, record_through

every_route = pytest.mark.parametrize("route", ROUTES)
NAP_NS = 50e6


def fibers(*flags, **options):
    return build_program("awkward_fibers.c", *flags, link=True, **options)


@every_route
@pytest.mark.parametrize("scenario", FIBER_PATHS)
def test_each_fiber_has_its_own_tree(qprof, route, scenario):
    recording = record_through(qprof, route, fibers(), scenario)
    assert call_paths(qprof, recording.trace) == FIBER_PATHS[scenario]


@pytest.mark.parametrize("compiler, flag", [("gcc", "-O0"), ("clang", "-O2")])
def test_switches_by_hand_with_other_prologues(qprof, compiler, flag):
    program = fibers(flag, "-fstack-clash-protection", compiler=compiler)
    recording = record_through(qprof, "file", program, "by_hand")
    assert call_paths(qprof, recording.trace) == FIBER_PATHS["by_hand"]


def test_makecontext_passes_all_its_arguments(qprof):
    assert record_through(qprof, "file", fibers(), "many_arguments").witness["sum"]["calls"] == 1023


@pytest.mark.parametrize("ending", ["uc_link", "swapcontext", "setcontext"])
def test_a_fiber_that_has_ended_keeps_no_memory_and_no_call(qprof, ending):
    recording = record_through(qprof, "file", fibers(), "requests", 20_000, ending)
    before, after = recording.witness["before"], recording.witness["after"]
    assert after["bytes"] - before["bytes"] < 200_000
    request = qprof.report(recording).function("request")
    assert request["calls" if ending == "uc_link" else "incomplete"] == 20_000
    assert request["total"]["wall_ns"] < recording.witness["requests"]["wall_ns"]


def test_a_living_fiber_takes_no_mapping(qprof):
    count = 5000
    recording = record_through(qprof, "file", fibers(), "crowd", count)
    before, after = recording.witness["before"], recording.witness["after"]
    assert after["mappings"] - before["mappings"] < 30
    assert after["bytes"] - before["bytes"] < count * 1024
    assert call_paths(qprof, recording.trace)["wait_once/yield"] == (count, 0)


def test_a_return_to_uc_link_is_seen_at_once(qprof):
    report = qprof.report(record_through(qprof, "file", fibers(), "nap_after_link"))
    times = report.function("nap_after_link")["self"]
    assert times["wall_ns"] >= NAP_NS and times["unknown_ns"] == 0
    assert not report.warnings_but_overhead


def test_fibers_that_share_a_stack_do_not_finish_each_others_calls(qprof):
    report = qprof.report(record_through(qprof, "file", fibers(), "shared_stack"))
    assert {row["name"]: row["calls"] for row in report["functions"] if row["calls"]} == {
        "shared_stack": 1, "work": 2}


@pytest.mark.parametrize("route", ["packed", "file"])
def test_time_around_an_unseen_switch_is_unknown(qprof, route):
    report = qprof.report(record_through(qprof, route, fibers(), "by_hand"))
    assert report.function("napper")["self"]["unknown_ns"] >= 2 * NAP_NS
    assert "switches stacks" in " ".join(report["warnings"])
    assert report["lost_events"] == 0


@pytest.mark.parametrize("route", ["packed", "file"])
def test_the_stack_that_was_left_unseen_is_not_blamed_for_the_next_ones_sleeps(qprof, route):
    trace = record_through(qprof, route, fibers(), "long_unseen").trace
    assert qprof.report(trace).function("innocent")["self"]["unknown_ns"] >= 6 * NAP_NS
    causes = qprof.json("why", trace, "--function", "innocent", "--call", 2)["causes"]
    assert "fiber" in {cause["kind"] for cause in causes}
    assert "timer" not in {cause["kind"] for cause in causes}


BOOST_PATHS = {
    "entry": (1, 0), "entry/resume": (12, 0),
    "napper": (1, 0), "napper/nap_after_yield": (5, 0),
    "idler": (0, 1), "idler/resume": (5, 1),
    "count_up": (1, 0), "count_up/give": (10, 0),
    "double_up": (1, 0), "double_up/give": (10, 0),
}
WITHOUT_HEADERS = "-finstrument-functions-exclude-file-list=include/"


def without_main(paths):
    return {path.removeprefix("main/"): calls for path, calls in paths.items() if path != "main"}


@every_route
def test_boost_fibers_are_switched_on_time(qprof, route):
    program = build_program("awkward_boost.cc", WITHOUT_HEADERS, "-lboost_context", link=True)
    recording = record_through(qprof, route, program)
    assert without_main(call_paths(qprof, recording.trace)) == BOOST_PATHS
    report = qprof.report(recording)
    assert report.function("nap_after_yield")["self"]["wall_ns"] >= NAP_NS
    assert "switches stacks" not in " ".join(report["warnings"])


def test_boost_fibers_linked_statically(qprof):
    program = build_program("awkward_boost.cc", WITHOUT_HEADERS, "-l:libboost_context.a", link=True)
    recording = record_through(qprof, "file", program)
    assert without_main(call_paths(qprof, recording.trace)) == BOOST_PATHS
    assert qprof.report(recording).function("nap_after_yield")["self"]["unknown_ns"] >= NAP_NS


def test_boost_fibers_in_a_plugin_that_is_loaded_twice(qprof):
    plugin = build_program("awkward_boost.cc", WITHOUT_HEADERS, "-lboost_context", shared=True)
    recording = qprof.record(build_program("entry_caller.c"), plugin, plugin)
    assert call_paths(qprof, recording.trace) == {
        path: (2 * calls, 2 * incomplete) for path, (calls, incomplete) in BOOST_PATHS.items()}


@pytest.mark.parametrize("instrument", [False, True])
@pytest.mark.parametrize(
    "scenario", ["one_coroutine", "two_coroutines", "other_thread", "overlapping"])
def test_a_block_never_ends_another(qprof, scenario, instrument):
    program = build_program("awkward_blocks.cc", "-std=c++20", instrument=instrument, link=True)
    recording = record_through(qprof, "file", program, scenario)
    report = qprof.report(recording)
    assert report.function("quick")["total"]["wall_ns"] <= recording.witness["quick"]["wall_ns"]
    for name in ["all", *["loop"] * (scenario != "overlapping")]:
        block = report.function(name)
        assert (block["calls"], block["incomplete"]) == (1, 0)
        assert block["total"]["wall_ns"] >= NAP_NS
