"""qprof calls, and qprof why about many calls, about no function, and about a thread's wait."""
import csv
import os
import re
import shlex
from contextlib import closing

import pytest

from support import ROOT, Qprof, build_program
from support.perf import need_tracepoints
from support.routes import record_through
from support.why import MS, blamed, why

TIMES = ("wall_ns", "running_ns", "ready_ns", "blocked_ns", "unknown_ns")


def record_workers(qprof, how):
    return record_through(qprof, "file", build_program("slow_tail.c", link=True), how).trace


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    with closing(Qprof(tmp_path_factory.mktemp("tail"))) as qprof:
        return record_workers(qprof, "collect")


def slowest_first(qprof, trace, function):
    """The calls that `report --trace` lists, with their numbers."""
    calls = [call for call in qprof.report("--trace", trace)["trace"] if call["name"] == function]
    numbered = [{"tags": {}, **call, "number": number} for number, call in enumerate(calls, 1)]
    return sorted(numbered, key=lambda call: -call["wall_ns"])


def facts(calls):
    return [[call[key] for key in ("number", "tid", "begin_ns", "tags", *TIMES)] for call in calls]


def calls_of(qprof, trace, function, *options):
    return qprof.json("calls", trace, "--function", function, *options)["calls"]


def tail_of(qprof, trace, function, *options):
    answer = qprof.json("why", trace, "--function", function, *options)
    assert sum(cause["ns"] for cause in answer["causes"]) == answer["total"]["wall_ns"]
    extras = [cause["extra_ns"] for cause in answer["causes"]]
    assert extras == sorted(extras, reverse=True)
    assert all(0 < cause["calls"] <= answer["explained"] for cause in answer["causes"])
    return answer


def test_calls_are_those_of_the_whole_list(qprof, workers):
    expected = slowest_first(qprof, workers, "request")
    limit_ns = expected[20]["wall_ns"]
    big = [call for call in expected if call["tags"]["tenant"] == "big"]
    for options, chosen in [
            ([], expected), (["--slowest", 7], expected[:7]), (["--slowest", "2.5%"], expected[:7]),
            (["--slower-than", f"{limit_ns}ns"], [c for c in expected if c["wall_ns"] > limit_ns]),
            (["--tag", "tenant=big"], big), (["--tag", "tenant=big", "--slowest", "50%"], big[:6]),
            (["--tag", "tenant=big", "--tag", "shard=0x1"], [c for c in big if c["tags"]["shard"]]),
            (["--tag", "tenant=none"], [])]:
        assert facts(calls_of(qprof, workers, "request", *options)) == facts(chosen), options


@pytest.mark.parametrize("by_address", [False, True])
def test_many_short_calls_of_a_recursion(qprof, by_address):
    program = build_program("scenarios.c", link=True)
    trace = record_through(qprof, "file", program, "calls", 19).trace
    expected = slowest_first(qprof, trace, "fib")
    name = qprof.report(trace).function("fib")["address"] if by_address else "fib"
    count = len(expected) // 100
    assert facts(calls_of(qprof, trace, name, "--slowest", "1%")) == facts(expected[:count])
    answer = tail_of(qprof, trace, name, "--slowest", "1%")
    assert answer["total"]["wall_ns"] == sum(call["wall_ns"] for call in expected[:count])


def test_short_calls_among_many_have_exact_stacks(qprof):
    program = build_program(ROOT / "tests/bench/programs/requests.c", link=True)
    trace = record_through(qprof, "file", program, 400_000).trace
    answer = tail_of(qprof, trace, "request", "--slowest", "1%")
    slow = calls_of(qprof, trace, "request", "--slowest", "1%")
    rehashing = [call for call in slow if call["number"] % 80 == 1]
    # A call that waited may have no running time left.
    only_ran = [call for call in rehashing if call["running_ns"] == call["wall_ns"]]
    own = {cause["stack"][-1]: cause["calls"] for cause in answer["causes"]
           if cause["kind"] == "own_code"}
    assert own.keys() == {"request", "rehash"}
    assert 0 < len(only_ran) <= own["rehash"] <= len(rehashing)


def test_the_causes_are_those_of_the_single_calls(qprof, workers):
    listed = calls_of(qprof, workers, "request", "--slowest", 4)
    singles = [why(qprof, workers, "request", "--call", call["number"]) for call in listed]
    for call, single in zip(listed, singles):
        assert call["cause"]["text"] == single["causes"][0]["text"]
        assert call["cause"]["ns"] == pytest.approx(single["causes"][0]["ns"], abs=1000)
    answer = tail_of(qprof, workers, "request", "--slowest", 4)
    assert answer["total"] == {key: sum(call[key] for call in listed) for key in TIMES}
    cause = next(cause for cause in answer["causes"] if cause["kind"] == "own_code")
    each = {single["call"]["number"]: blamed(single, "own_code", cause["stack"][-1])
            for single in singles}
    assert cause["ns"] == pytest.approx(sum(each.values()), abs=4000)
    assert cause["calls"] == sum(ns > 0 for ns in each.values())
    assert each[cause["worst_call"]] == pytest.approx(max(each.values()), abs=1000)


def test_a_tag_chooses_the_one_call_to_explain(qprof, workers):
    assert why(qprof, workers, "request", "--tag", "id=123")["call"]["tags"]["id"] == 123


@pytest.mark.real_scheduling
def test_what_is_different_comes_first(qprof):
    answer = tail_of(qprof, record_workers(qprof, "flush"), "request", "--slowest", "4%")
    first = answer["causes"][0]
    assert (answer["explained"], first["stack"][-1], first["threads"]) == (12, "flush", 3)
    assert first["typical_ns"] == 0 and first["extra_ns"] > 2.5 * MS
    assert max(answer["causes"], key=lambda cause: cause["ns"])["stack"][-1] == "usual"
    assert [(tag["name"], tag["value"]) for tag in answer["common_tags"]] == [("tenant", "big")]
    assert any("tenant=big is on" in sentence for sentence in answer["summary"])


@pytest.mark.real_scheduling
def test_time_that_is_spread_over_callees_is_named_by_their_caller(qprof):
    answer = tail_of(qprof, record_workers(qprof, "collect"), "request", "--slowest", "4%")
    assert any("is in collect and what it calls" in sentence for sentence in answer["summary"])


def test_text_and_csv(qprof, workers):
    question = (workers, "--function", "request")
    text = qprof.run("calls", *question, "--limit", 3).stdout
    assert text.count("tenant=") == 3 and "and 297 more rows" in text
    rows = csv.DictReader(qprof.run("calls", *question, "--format", "csv").stdout.splitlines())
    assert [int(row["number"]) for row in rows] == [
        call["number"] for call in calls_of(qprof, workers, "request")]
    question += ("--slowest", "100%")
    assert "No typical call" in qprof.run("why", *question).stdout
    rows = list(csv.DictReader(qprof.run("why", *question, "--format", "csv").stdout.splitlines()))
    assert [row["text"] for row in rows] == [
        cause["text"] for cause in qprof.json("why", *question)["causes"]]


def test_with_no_function_it_says_what_to_ask(qprof, guest_traces):
    trace = (guest_traces / "spike", "--sysroot", guest_traces / "sysroot")
    first = qprof.json("why", *trace)["functions"][0]
    assert first["name"] == "frame" and first["tail_ns"] > 45 * MS
    assert qprof.run("why", *trace).stdout.splitlines()[-1].strip() == first["next"]
    assert "call 138 of 200" in qprof.run(*shlex.split(first["next"])[1:]).stdout


def test_a_wait_needs_no_calls(qprof, guest_traces):
    trace = guest_traces / "inversion"
    call = why(qprof, trace, "read_sensor", "--sysroot", guest_traces / "sysroot")["call"]
    question = ("why", trace / "kernel", "--tid", call["tid"], "--at")
    answer = qprof.json(*question, (call["begin_ns"] + call["end_ns"]) // 2)
    wait = answer["call"]
    assert answer["function"] is None and wait["complete"] and not wait["running_ns"]
    assert wait["blocked_ns"] == call["blocked_ns"]
    assert sum(cause["ns"] for cause in answer["causes"]) == wait["wall_ns"]
    assert (answer["causes"][0]["thread"], answer["priority_inversion"]) == ("telemetry", True)
    assert qprof.json(*question, wait["end_ns"] - 1)["call"] == wait
    assert "The wait took" in qprof.run(*question, wait["begin_ns"]).stdout
    assert "was not waiting" in qprof.run(*question, wait["end_ns"], status=1).stderr
    assert "--tid TID --at TIME" in qprof.run("why", trace / "kernel", status=1).stderr


@pytest.mark.parametrize("options, status, message", [
    ("-f collect --slowest 1%", 1, "only 12 complete calls, too few: the slowest 1% needs 100"),
    ("-f collect --slowest 13", 1, "only 12 complete calls, too few"),
    ("-f request --slower-than 1h", 1, "no call of request is slower than"),
    ("-f request --tag tenat=big", 1, "id, tenant, shard"),
    ("-f usual --tag id=1", 1, "no call of usual has a tag"),
    ("-f request --slowest 1 --host elsewhere", 1, "elsewhere"),
    ("-f request --slowest 0", 2, "--slowest takes"),
    ("-f request --slowest 101%", 2, "--slowest takes"),
    ("-f request --tag big", 2, "NAME=VALUE"),
    ("-f request --call 1 --slowest 2", 2, "name one call"),
    ("--slowest 1%", 2, "--function"),
    ("--at 1ms", 2, "--tid"),
    ("--tid 1 --at 1ms", 1, "no thread 1"),
])
def test_bad_questions(qprof, workers, options, status, message):
    done = qprof.run("why", workers, *options.split(), status=status)
    assert message in done.stderr and not done.stdout


@pytest.mark.real_scheduling
def test_the_guide_to_a_servers_p99(qprof):
    need_tracepoints()
    guide = (ROOT / "docs/server-p99.md").read_text()
    commands = "".join(re.findall(r"^```sh\n(.*?)^```", guide, re.M | re.S))
    (qprof.folder / "examples").symlink_to(ROOT / "examples")
    path = f"{qprof.path.parent}:{os.environ['PATH']}"
    output = qprof.execute("bash", "-ec", commands, env={"PATH": path}).stdout
    assert "qprof why --function handle_request --slowest 1%" in output
    assert "The tag route=/search is on" in output and "Tags: id=1 route=/page" in output
    answer = tail_of(qprof, "qprof.data", "handle_request", "--slowest", "1%")
    assert blamed(answer, "timer", "save_index") > blamed(answer, "timer", "load_certificates") > 0
