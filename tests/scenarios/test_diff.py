"""qprof diff, across a rebuild."""
import csv
import io
import json

import pytest
from support import build_program

PARTS = ("wall_ns", "running_ns", "ready_ns", "blocked_ns", "unknown_ns")
# Far above what a busy machine adds to an empty function.
QUIET = ("--min-change", "100ms")


def record(qprof, version, *flags):
    program = build_program("diff_versions.c", "diff_neighbour.c", f"-DVERSION={version}", *flags,
                            link=True, name=f"app-{version}" if not flags else "app")
    trace = qprof.folder / f"v{version}{''.join(flags)}.ptrace"
    qprof.execute(program, env={"QPROF_FILE": trace})
    return trace


def diff(qprof, *arguments, **options):
    return json.loads(qprof.run("diff", "--format", "json", *arguments, **options).stdout)


def rows_named(result, name):
    return [row for row in result["functions"] if row["name"] == name]


@pytest.fixture(scope="module")
def traces(module_qprof):
    return record(module_qprof, 1), record(module_qprof, 2)


def test_it_is_new_minus_old(qprof, traces):
    old, new = (qprof.report(trace).function("main") for trace in traces)
    result = diff(qprof, *traces)
    [main] = rows_named(result, "main")
    for kind in ("total", "self"):
        assert main[kind] == {part: new[kind][part] - old[kind][part] for part in PARTS}
        assert (main["old"][kind], main["new"][kind]) == (old[kind], new[kind])
    assert rows_named(result, "more_often")[0]["calls"] == 10
    [backwards] = rows_named(diff(qprof, *reversed(traces)), "main")
    assert backwards["total"]["wall_ns"] == -main["total"]["wall_ns"]


def test_equal_static_names_are_paired_by_file(qprof, traces):
    helpers = rows_named(diff(qprof, *traces), "helper")
    assert [(row["file"].rpartition("/")[2], row["old"]["calls"], row["new"]["calls"])
            for row in helpers] == [("diff_versions.c", 1, 1), ("diff_neighbour.c", 3, 3)]


def test_equal_names_with_no_debug_information_are_summed(qprof):
    [helper] = rows_named(diff(qprof, record(qprof, 1, "-g0"), record(qprof, 2, "-g0")), "helper")
    assert [(helper[side]["copies"], helper[side]["calls"]) for side in ("old", "new")] \
        == [(2, 4), (2, 4)]


def test_equal_names_are_summed_after_a_rebuild_in_place(qprof):
    for version in (1, 2):
        program = qprof.copy(build_program("diff_versions.c", "diff_neighbour.c",
                                           f"-DVERSION={version}", link=True))
        qprof.execute(program, env={"QPROF_FILE": f"v{version}"})
    [helper] = rows_named(diff(qprof, "v1", "v2"), "helper")
    assert (helper["status"], helper["calls"], helper["new"]["copies"]) == ("both", 0, 2)


@pytest.mark.alone
def test_text_marks_what_came_and_went_and_hides_noise(qprof, traces):
    lines = qprof.run("diff", *QUIET, *traces).stdout.splitlines()
    last_words = {line.split()[-1]: line.split() for line in lines if line}
    assert "new" in last_words["added"] and "vanished" in last_words["dropped"]
    assert "more_often" in last_words and "[diff_versions.c]" in last_words
    assert "steady" not in last_words and "[diff_neighbour.c]" not in last_words
    assert "steady" in qprof.run("diff", "--all", *QUIET, *traces).stdout
    assert "No function changed" in qprof.run("diff", traces[0], traces[0]).stdout


@pytest.mark.alone
def test_csv_has_every_function(qprof, traces):
    text = qprof.run("diff", "--format", "csv", *QUIET, *traces).stdout
    rows = {row["name"]: row for row in csv.DictReader(io.StringIO(text))}
    assert (rows["steady"]["noise"], rows["dropped"]["status"], rows["dropped"]["calls"]) \
        == ("1", "vanished", "-1")


@pytest.mark.alone
def test_the_gate(qprof, traces):
    failed = qprof.run("diff", "--fail-above", "25%", *QUIET, *traces, status=1)
    assert "helper [diff_versions.c]" in failed.stderr and "steady" not in failed.stderr
    assert "more_often" in failed.stdout
    qprof.run("diff", "--fail-above", "5000", *QUIET, *traces)
    qprof.run("diff", "--fail-above", "25", "--metric", "running", *QUIET, *traces)
    qprof.run("diff", "--fail-above", "25", *QUIET, *reversed(traces))
    qprof.run("diff", "--fail-above", "0", "--min-change", "0", traces[0], traces[0])


def test_the_median_of_several_baselines_is_the_old_one(qprof, traces):
    old, new = traces
    result = diff(qprof, old, new, old, new)
    assert len(result["baselines"]) == 3
    [main] = rows_named(result, "main")
    assert main["old"] == rows_named(diff(qprof, *traces), "main")[0]["old"]


def test_a_gate_with_nothing_to_judge_fails(qprof, guest_traces):
    stripped = record(qprof, 1, "-s"), record(qprof, 2, "-s")
    assert "in common" in qprof.run("diff", "--fail-above", "10", *stripped, status=1).stderr
    again = record(qprof, 2, "-s", "-O2")
    assert {row["status"] for row in diff(qprof, stripped[1], again)["functions"]} == {"both"}
    functions_only = guest_traces / "states/ust"
    assert "no scheduler events" in qprof.run(
        "diff", "--fail-above", "10", "--metric", "ready", functions_only, functions_only,
        status=1).stderr


@pytest.mark.parametrize("arguments", [
    [], ["one"], ["a", "b", "--fail-above", "much"],
    ["a", "b", "--fail-above=-1"], ["a", "b", "--noise", "nan"], ["a", "b", "--metric", "x"]])
def test_wrong_usage(qprof, arguments):
    assert len(qprof.run("diff", *arguments, status=2).stderr.splitlines()) == 1
