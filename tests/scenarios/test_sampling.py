"""--sample, on programs that were not rebuilt."""
import csv
import time

import pytest
from support import PROGRAMS, build_program, need, need_cpus
from support.perf import (Attachment, need_tracepoints, paranoia, stacks, start_server, stolen_ns,
                          tell, unmodified)
from support.processes import finish

UNOPTIMIZED = ("-O0", "-fno-omit-frame-pointer")


def sample(qprof, *command, options=()):
    need_tracepoints()
    return qprof.record(*command, options=["--sample", *options])


def line_of(text):
    lines = (PROGRAMS / "unmodified.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


@pytest.mark.parametrize("source", ["perf", "perf-switch"])
@pytest.mark.real_scheduling
def test_the_second_that_gprof_misses_is_blocked_under_usleep(qprof, source):
    recording = sample(qprof, unmodified(), "chatter", options=["--scheduler", source])
    report = qprof.report(recording, "--tree")
    chatter, usleep = report.function("chatter"), report.function("usleep")
    assert chatter["total"]["wall_ns"] == pytest.approx(
        recording.witness["chatter"]["wall_ns"], rel=0.05)
    assert usleep["total"]["blocked_ns"] > 0.9e9
    assert usleep["estimated"] and usleep["samples"] > 900
    assert usleep["calls"] == usleep["incomplete"] == 0
    (path,) = [path for path in stacks(report) if path[-1] == "usleep"]
    assert path[0] == "_start" and path[-2] == "chatter" and "main" in path


def test_estimates_are_marked_in_text_and_csv(qprof):
    trace = sample(qprof, unmodified(), "light").trace
    text = qprof.run("report", trace).stdout
    assert "Samples" in text and "~ light" in text and "estimate" in text
    rows = csv.DictReader(qprof.run("report", trace, "--format", "csv").stdout.splitlines())
    (row,) = [row for row in rows if row["name"] == "light"]
    assert row["estimated"] == "1" and int(row["samples"]) > 25


@pytest.mark.parametrize("flags", [(), UNOPTIMIZED, ("-no-pie",), ("-static",)], ids=str)
@pytest.mark.real_scheduling
def test_running_time_agrees_with_the_programs_cpu_clock(qprof, flags):
    program, before = unmodified(*flags), stolen_ns()
    recording = sample(qprof, program, "heavy", "light")
    stolen = stolen_ns() - before
    report = qprof.report(recording)
    cpu_ns = {name: witness["cpu_ns"] for name, witness in recording.witness.items()}
    for name, ns in cpu_ns.items():
        assert 0.85 * ns < report.function(name)["total"]["running_ns"] < 1.15 * ns + stolen
    assert report.function("main")["samples"] >= report.function("heavy")["samples"]


@pytest.mark.real_scheduling
def test_running_time_is_not_drawn_to_the_place_of_a_wait(qprof):
    report = qprof.report(sample(qprof, unmodified(), "bursts"))
    burst, usleep = (report.function(name)["total"] for name in ("burst", "usleep"))
    assert burst["running_ns"] > usleep["running_ns"]
    assert burst["blocked_ns"] == 0


@pytest.mark.real_scheduling
def test_short_threads_do_not_take_their_parents_samples(qprof):
    recording = sample(qprof, unmodified(), "light", "spawner")
    assert qprof.report(recording).function("spawner")["total"]["running_ns"] == pytest.approx(
        recording.witness["spawner"]["cpu_ns"], rel=0.3)


def test_annotate_finds_the_hot_line_and_the_sleepy_one(qprof):
    recording = sample(qprof, unmodified(), "light", "mixed")
    lines = qprof.report(recording, "--annotate", "light")["lines"]
    hottest = max(lines, key=lambda line: line["self_samples"])
    assert hottest["line"] - line_of("the hot line") in (-1, 0)  # or the head of its loop
    lines = qprof.report(recording, "--annotate", "mixed")["lines"]
    sleepy = max(lines, key=lambda line: line["total"]["blocked_ns"])
    assert sleepy["line"] == line_of("usleep(100000)")
    assert sleepy["source"] == "usleep(100000);"
    assert hottest["source"] in qprof.run("report", recording.trace, "--annotate", "light").stdout


def test_annotate_without_samples_says_how_to_get_them(qprof):
    trace = qprof.record(build_program("unmodified.c"), "light").trace
    assert "--sample" in qprof.run("report", trace, "--annotate", "light", status=1).stderr


@pytest.mark.real_scheduling
def test_samples_split_an_instrumented_functions_self_time(qprof):
    recording = sample(qprof, build_program("unmodified.c"), "mixed")
    report = qprof.report(recording)
    mixed = report.function("mixed")
    assert (mixed["calls"], mixed["estimated"]) == (1, False)
    assert mixed["self"] == mixed["total"]
    parts = {part["callee"]: part["self"] for part in report["self_split"]
             if part["function"] == "mixed"}
    half = recording.witness["mixed"]["cpu_ns"] / 2
    assert parts["spin"]["running_ns"] == pytest.approx(half, rel=0.2)  # which is inlined
    assert parts["hidden_helper"]["running_ns"] == pytest.approx(half, rel=0.2)
    assert parts["usleep"]["blocked_ns"] == pytest.approx(mixed["self"]["blocked_ns"], rel=0.1)
    assert sum(part["wall_ns"] for part in parts.values()) <= mixed["self"]["wall_ns"]
    assert report.function("hidden_helper")["estimated"]
    assert "hidden_helper" in qprof.run("report", recording.trace).stdout


def test_stacks_pass_through_signal_handlers_later_libraries_and_children(qprof):
    script = f"'{unmodified()}' interrupted load; true"
    found = stacks(qprof.report(sample(qprof, "sh", "-c", script), "--tree"))
    assert any(path[-1] == "on_signal" and "interrupted" in path for path in found)
    assert any("cbrt" in path[-1] and path[-2] == "load" for path in found)


def test_a_stack_larger_than_the_copy_is_told_of_and_can_be_had(qprof):
    cut = qprof.report(sample(qprof, unmodified(), "too_deep"))
    assert any("--sample-stack" in note for note in cut["notes"])
    whole = qprof.report(sample(qprof, unmodified(), "too_deep", options=["--sample-stack=60"]))
    assert whole.function("too_deep")["samples"] >= whole.function("deep")["samples"] > 0
    assert whole.function("deep")["total"]["wall_ns"] <= whole.function("main")["total"]["wall_ns"]


def test_migrations_have_sampled_stacks(qprof):
    need_cpus(2)
    migrations = qprof.json("migrations", sample(qprof, unmodified(), "hop").trace)["migrations"]
    assert len([each for each in migrations if "hop" in each["stack"]]) in (20, 21)


def test_names_outlive_the_binary_and_stripped_code_is_grouped_by_function(qprof):
    program = qprof.copy(unmodified())
    recording = sample(qprof, program, "light")
    qprof.execute("strip", program)
    stripped = qprof.report(sample(qprof, program, "light"))
    program.unlink()
    light = qprof.report(recording).function("light")
    hottest = max(stripped["functions"], key=lambda row: row["self"]["running_ns"])
    assert "_start" in stripped.names
    assert hottest["name"].startswith("0x") and hottest["name"][-3:] == light["address"][-3:]


@pytest.mark.real_scheduling
def test_attach_sees_work_and_sleepers_and_leaves_out_a_pause(qprof):
    need_tracepoints()
    server = start_server(qprof, unmodified())
    attachment = Attachment(qprof, server.pid, "--sample")
    tell(server, "light")
    attachment.command("suspend")
    tell(server, "light")
    attachment.command("resume")
    time.sleep(0.1)
    attachment.detach()
    finish(server)
    report = qprof.report(attachment.trace)
    assert report.function("light")["total"]["running_ns"] == pytest.approx(100e6, rel=0.3)
    assert report.function("stuck")["total"]["blocked_ns"] > 100e6


@pytest.mark.parametrize("flags", [(), UNOPTIMIZED], ids=str)
@pytest.mark.real_scheduling
def test_a_plain_user_sees_waits_too(plain_user, flags):
    need(paranoia() == 2, "perf_event_paranoid of 2")
    program = plain_user.copy(unmodified(*flags))
    recording = plain_user.record(program, "chatter", "light", options=["--sample"])
    report = plain_user.report(recording)
    assert "polled" in recording.stderr
    for name in ("chatter", "main"):
        assert report.function(name)["total"]["blocked_ns"] > 0.8e9
    assert report.function("light")["samples"] > 25


@pytest.mark.parametrize("option", ["--sample=0", "--sample=fast", "--sample-stack=64"])
def test_a_bad_value_is_refused_with_the_range(qprof, option):
    assert "from 1 to" in qprof.record("true", options=[option], status=2).stderr
