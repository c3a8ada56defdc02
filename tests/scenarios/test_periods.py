"""qprof periods, why --late, the trigger --late, and the lists of threads and modules."""
import csv
import io
import os
import re

import pytest

from support import build_program
from support.cyclictest import latencies_us
from support.layout import ROOT
from support.needs import need_root
from support.perf import need_tracepoints

MS = 1_000_000
SERVO = ROOT / "examples/servo.c"


@pytest.fixture(scope="module")
def guide(module_qprof):
    """Runs the guide's commands, and gives their output."""
    text = (ROOT / "docs/missed-deadline.md").read_text()
    commands = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S))
    (module_qprof.folder / "examples").symlink_to(ROOT / "examples")
    path = f"{module_qprof.path.parent}:{os.environ['PATH']}"
    return module_qprof.execute("sh", "-ec", commands, env={"PATH": path})


@pytest.mark.real_scheduling
def test_the_guide_finds_the_work_before_the_cycle(module_qprof, guide):
    assert "servo_step: 200 cycles" in guide.stdout
    assert "a cycle began late" in guide.stderr
    for trace in ("qprof.data", "late.data"):
        answer = module_qprof.json("why", trace, "-f", "servo_step", "--late", "--call", 121)
        assert answer["late_ns"] > 50 * MS
        assert sum(cause["ns"] for cause in answer["causes"]) == answer["late_ns"]
        assert answer["due_ns"] + answer["late_ns"] == answer["call"]["begin_ns"]
        assert any(cause["stack"][-1:] == ["save_calibration"] and cause["ns"] > 40 * MS
                   for cause in answer["causes"])


@pytest.mark.real_scheduling
def test_the_outputs_agree(module_qprof, guide):
    arguments = ("-f", "servo_step", "--period", "5ms", "--deadline", "2ms")
    answer = module_qprof.json("periods", *arguments)
    cycles = answer["late"]
    assert sorted(cycle["number"] for cycle in cycles) == list(range(1, 201))
    assert cycles[0]["late_ns"] == answer["lateness"]["max_ns"] > 50 * MS
    assert answer["misses"] == sum(
        cycle["late_ns"] + cycle["end_ns"] - cycle["begin_ns"] > 2 * MS for cycle in cycles) > 10
    assert sum(bucket["shorter"] + bucket["longer"] for bucket in answer["histogram"]) == 199
    text = module_qprof.run("periods", *arguments, "--format", "csv").stdout
    assert {int(row["number"]): int(row["late_ns"]) for row in csv.DictReader(io.StringIO(text))} \
        == {cycle["number"]: cycle["late_ns"] for cycle in cycles}
    why = module_qprof.json("why", *arguments[:4], "--late")
    assert (why["call"]["number"], why["late_ns"]) == (cycles[0]["number"], cycles[0]["late_ns"])


@pytest.mark.real_scheduling
@pytest.mark.parametrize("arguments, status, words", [
    (["periods"], 2, "--function"),
    (["periods", "-f", "main"], 1, "too few calls"),
    (["periods", "-f", "servo_step", "--period", "0"], 2, "longer than 0"),
    (["why", "--late"], 2, "--function"),
    (["why", "-f", "servo_step", "--period", "5ms"], 2, "needs --late"),
    (["why", "-f", "servo_step", "--late", "--call", "999"], 1, "begins no cycle"),
    (["record", "--late", "f=1ms", "true"], 2, "--flight-recorder"),
    (["record", "-o", "x", "--flight-recorder", "--late", "f", "true"], 2, "--late takes"),
    (["diff", "qprof.data", "qprof.data", "--end", "0.3s", "--metric", "p99", "--fail-above", "5"],
     1, "too few calls")])
def test_a_question_without_an_answer(module_qprof, guide, arguments, status, words):
    assert words in module_qprof.run(*arguments, status=status).stderr


def test_a_loop_on_time_fires_no_trigger(qprof):
    recording = qprof.record(build_program(SERVO), options=[
        "--flight-recorder", "--late", "servo_step=1min", "--late", "sevro=1ms"])
    assert "no snapshot" in recording.stderr and "--late 'sevro'" in recording.stderr


@pytest.mark.real_scheduling
def test_a_probed_function_fires_the_trigger(qprof):
    need_root()
    need_tracepoints()
    recording = qprof.record(build_program(SERVO, instrument=False), options=[
        "--probe", "servo_step", "--flight-recorder", "--late", "servo_step=40ms"])
    assert "a cycle began late" in recording.stderr


@pytest.mark.real_scheduling
def test_modules_sum_their_functions(module_qprof, guide):
    answer = module_qprof.json("report", "--modules")
    [servo] = answer["modules"]
    assert servo["module"].endswith("/servo")
    assert servo["calls"] == sum(row["calls"] for row in answer["functions"])
    assert servo["self_ns"] == sum(row["self"]["wall_ns"] for row in answer["functions"])


def test_threads_are_those_of_the_program_and_its_children(qprof):
    need_tracepoints()
    trace = qprof.record("sh", "-c", "sleep 0.1; true", options=["--scheduler", "perf"]).trace
    own = qprof.json("report", trace, "--threads")["threads"]
    assert sorted(thread["name"] for thread in own) == ["sh", "sleep"]
    assert len(qprof.json("migrations", trace)["threads"]) == 2
    for command in (["report", "--threads"], ["migrations"]):
        assert "--all-threads" in qprof.run(*command, trace).stdout
        assert len(qprof.json(*command, trace, "--all-threads")["threads"]) > 2


@pytest.mark.real_scheduling
def test_the_median_wakeup_latency_agrees_with_cyclictest(qprof):
    """The p99 and the maximum often do not: `./dev bench wakeups` counts how often."""
    ours, theirs = latencies_us(qprof)["p50"]
    assert ours == pytest.approx(theirs, rel=0.1, abs=10)
