"""--sample where perf is forbidden: a CPU timer in the preloaded library."""
import pytest
from support import FIXTURES, build_program, isolation, parse_witness
from support.perf import stacks, unmodified

MS = 10**6


def without_perf(qprof, *arguments, **options):
    isolation.guard(arguments)
    jail = qprof.copy(build_program("without_perf.c", instrument=False))
    return qprof.execute(jail, qprof.path, *arguments, **options)


def sample(qprof, *command):
    done = without_perf(qprof, "record", "--sample", "--", *command)
    return done, qprof.report("--tree")


@pytest.mark.real_scheduling
def test_a_plain_user_sees_the_second_that_gprof_misses(plain_user):
    done, report = sample(plain_user, plain_user.copy(unmodified()), "chatter")
    assert "CPU timer" in done.stderr and "wake-ups" in done.stderr
    assert any("perf is forbidden" in warning for warning in report["warnings"])
    assert report.function("chatter")["total"]["wall_ns"] == pytest.approx(
        parse_witness(done.stdout)["chatter"]["wall_ns"], rel=0.15)
    usleep = report.function("usleep")
    assert usleep["estimated"] and usleep["total"]["blocked_ns"] > 750 * MS
    assert any(path[-2:] == ("chatter", "usleep") for path in map(tuple, stacks(report)))


@pytest.mark.real_scheduling
def test_running_time_agrees_with_the_programs_cpu_clock(qprof):
    done, report = sample(qprof, "sh", "-c", '"$0" heavy light; true', unmodified())
    witness = parse_witness(done.stdout)
    for name in ("heavy", "light"):
        assert report.function(name)["total"]["running_ns"] == pytest.approx(
            witness[name]["cpu_ns"], rel=0.25)
    assert {"heavy", "light", "main"} <= report.names


@pytest.mark.parametrize("what, least_ms", [("threads", 250), ("forks", 40)])
@pytest.mark.alone
def test_threads_and_children(qprof, what, least_ms):
    _, report = sample(qprof, build_program("counted.c", instrument=False), what)
    assert report.function("spin")["total"]["running_ns"] > least_ms * MS


@pytest.mark.alone
def test_the_program_does_not_change(qprof):
    done, report = sample(qprof, build_program("counted.c", instrument=False), "signals")
    assert done.stdout == "0 1 1\n" and report.function("spin")["samples"] > 10


@pytest.mark.alone
def test_instrumented_calls_stay_exact(qprof, scenarios):
    done, report = sample(qprof, scenarios, "states")
    assert report.function("nap")["calls"] == 20 and report.function("compute")["samples"] > 10
    assert report.function("compute")["total"]["running_ns"] == pytest.approx(
        parse_witness(done.stdout)["compute"]["running_ns"], rel=0.05)


@pytest.mark.alone
def test_the_program_cannot_have_another_process_sampled(qprof):
    bystander = qprof.spawn("sleep", "60")
    scribbler = build_program("scribbler.c", instrument=False)
    _, report = sample(qprof, scribbler, "impostor", bystander.pid)
    assert {thread["name"] for thread in report["threads"]} == {"scribbler"}


def test_a_recording_of_the_first_version(qprof):
    qprof.execute("tar", "xf", FIXTURES / "counts-and-timer-format-1.tar.xz")
    spin = qprof.report("timer-sampled").function("spin")
    assert spin["samples"] == 25
    assert spin["total"]["running_ns"] == pytest.approx(100 * MS, rel=0.05)


def test_what_it_cannot_sample(qprof):
    static = without_perf(qprof, "record", "--sample", "--", unmodified("-static"), "light")
    assert "static" in static.stderr
    sleeper = qprof.spawn("sleep", "60")
    assert "record --sample" in without_perf(qprof, "attach", sleeper.pid, "--sample",
                                             status=1).stderr
