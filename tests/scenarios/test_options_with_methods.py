"""An option that chooses what to record works with probes and samples, or is refused."""
import pytest
from support import build_program
from support.perf import (Attachment, calls, paranoia, probe, read_tracefs, stacks, start_server,
                          tell, unmodified)


def sample(qprof, options, *workloads, **more):
    paranoia()
    return qprof.record(unmodified(), *workloads, options=["--sample", *options], **more)


@pytest.mark.parametrize("options, expected", [
    (["--include", "step_leaf"], {"step_leaf": 6000}),
    (["--exclude", "mistyped", "--exclude", "step_leaf,step_t*"],
     {"step_branch": 2000, "step_nap": 4}),
    (["--max-depth", 1], {"step_branch": 2000, "step_tail": 2000, "step_nap": 4}),
], ids=str)
def test_filters_choose_among_probed_calls(qprof, options, expected):
    recording = probe(qprof, "step_*", unmodified(), "family", options=options)
    assert calls(qprof.report(recording)) == {name: (n, 0) for name, n in expected.items()}
    assert recording.stderr.count("matches no function") == options.count("mistyped")


def test_a_filter_can_change_while_probes_record(qprof):
    read_tracefs("uprobe_events")
    server = start_server(qprof, unmodified())
    attachment = Attachment(qprof, server.pid, "--probe", "step_leaf")
    tell(server, 10)
    attachment.command("exclude step_leaf")
    tell(server, 100)
    attachment.command("exclude")
    tell(server, 5)
    attachment.detach()
    assert calls(qprof.report(attachment.trace)) == {"step_leaf": (15, 0)}


@pytest.mark.parametrize("options", [[], ["--exclude", "step_nap"]], ids=str)
def test_a_function_that_is_probed_and_instrumented_counts_once(qprof, options):
    recording = probe(qprof, "step_nap", build_program("unmodified.c"), "family", options=options)
    assert calls(qprof.report(recording))["step_nap"] == (4, 0)


@pytest.mark.parametrize("limit, fires", [("100ms", True), ("60s", False)])
def test_a_slow_probed_call_is_a_trigger(qprof, limit, fires):
    program = build_program("probed_shapes.c", instrument=False)
    options = ["--flight-recorder", "--slower-than", f"request={limit}"]
    recording = probe(qprof, "request", program, "requests", options=options)
    assert ("a call was slow" in recording.stderr) == fires
    assert "matches no function" not in recording.stderr
    if fires:
        assert qprof.report(recording).function("request")["max_ns"] >= 200e6


def test_an_excluded_functions_samples_are_its_callers(qprof):
    report = qprof.report(sample(qprof, ["--exclude", "hidden_helper,spin,read_clock"], "mixed"))
    assert "hidden_helper" not in calls(report)
    assert report.function("mixed")["self"]["running_ns"] > 150e6


def test_samples_outside_the_included_functions_go_to_none_of_them(qprof):
    recording = sample(qprof, ["--include", "light"], "light", "heavy")
    report = qprof.report(recording)
    assert set(calls(report)) == {"light", "[left out]"}
    light, rest = (report.function(name)["samples"] for name in ("light", "[left out]"))
    assert light < rest
    assert report.function("light")["total"]["running_ns"] < recording.witness["heavy"]["cpu_ns"]


def test_sampled_stacks_are_cut_at_the_maximum_depth(qprof):
    found = stacks(qprof.report(sample(qprof, ["--max-depth", 2], "light"), "--tree"))
    assert max(map(len, found)) == 2


@pytest.mark.parametrize("options", [
    ["--sample", "--min-duration", "1ms"],
    ["--sample", "--per-event"],
    ["--sample", "--flight-recorder", "--slower-than", "request=1ms"],
    ["--probe", "request", "--min-duration", "1ms"],
    ["--probe", "request", "--per-event"],
    ["--probe", "request", "--scheduler", "self"],
], ids=" ".join)
def test_an_option_that_would_do_nothing_is_refused(qprof, options):
    program = build_program("probed_shapes.c", instrument=False)
    refused = [word for word in options if word.startswith("--")][-1]
    assert refused in qprof.record(program, options=options, status=2).stderr
