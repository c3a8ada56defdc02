"""A QPROF_FILE that is rotated, run over, shared, left by a crash, or hard to write."""
import os
import random
import shutil
import signal

import pytest

from support import FIXTURES, build_program, need_root, processes

FILE = {"QPROF_FILE": "run.ptrace"}
KILLED = -signal.SIGKILL


@pytest.fixture
def program():
    return build_program("file_writing.c", link=True)


@pytest.fixture
def file(qprof):
    return qprof.folder / "run.ptrace"


def calls(report):
    return {name: report.function(name)["calls"] for name in report.names}


def whole(qprof, trace="run.ptrace"):
    report = qprof.report(trace)
    assert not any(warns(report, words) for words in ("file", "are missing")), report["warnings"]
    assert not report["lost_events"]
    return calls(report)


def warns(report, words):
    return any(words in warning for warning in report["warnings"])


def listing(qprof):
    return sorted(os.listdir(qprof.folder))


def start(qprof, program, *steps):
    process = qprof.spawn(program, *steps, env=FILE)
    assert process.stdout.readline() == "waiting\n"
    return process


def move_and_create(file):
    file.rename(file.with_name("rotated"))
    file.touch()


ROTATIONS = {
    "emptied": lambda file: os.truncate(file, 0),
    "cut in its header": lambda file: os.truncate(file, 5),
    "cut in its names": lambda file: os.truncate(file, 8300),
    "cut in half": lambda file: os.truncate(file, file.stat().st_size // 2 + 1),
    "renamed": lambda file: file.rename(file.with_name("rotated")),
    "renamed and created": move_and_create,
    "deleted": lambda file: file.unlink(),
}


@pytest.mark.parametrize("ending", [[], ["kill"]], ids=["exit", "kill"])
@pytest.mark.parametrize("rotation", ROTATIONS)
def test_a_rotated_file_has_what_came_later_with_its_names(qprof, program, file, rotation, ending):
    copy = qprof.copy(program)
    process = start(qprof, copy, "late=1", "early=500000", "wait", "late=300000", *ending)
    ROTATIONS[rotation](file)
    assert not processes.finish(process, status=KILLED if ending else 0).stderr
    copy.unlink()
    report = qprof.report(file)
    assert calls(report)["late"] == 300_000 + (rotation == "cut in half")
    assert calls(report)["early"] < 500_000 and warns(report, "earlier part")


def test_the_part_that_was_rotated_away_says_that_it_is_one(qprof, program, file):
    process = start(qprof, program, "early=500000", "wait", "late=1")
    shutil.copy(file, qprof.folder / "rotated")
    os.truncate(file, 0)
    processes.finish(process)
    report = qprof.report("rotated")
    assert warns(report, "last calls are missing")
    assert abs(calls(report)["early"] + calls(qprof.report(file))["early"] - 500_000) <= 1


def test_a_crash_just_after_the_file_was_emptied(qprof, program, file):
    process = start(qprof, program, "early=10", "wait", "late=10", "kill")
    os.truncate(file, 0)
    processes.finish(process, status=KILLED)
    assert calls(qprof.report(file))["late"] == 10


def test_emptying_the_file_under_busy_threads_and_processes(qprof, program, file):
    process = start(qprof, program, "fork=2", "spinner", "spinner", "wait", "late=1000")
    assert process.stdout.readline() == "waiting\n"
    for _ in range(20):
        os.truncate(file, 0)
        processes.wait_until(lambda: file.stat().st_size)
    assert not processes.finish(process).stderr
    report = qprof.report(file)
    assert calls(report).keys() == {"busy", "late"} and calls(report)["late"] == 2000
    assert not warns(report, "damaged") and listing(qprof) == [file.name]


@pytest.mark.parametrize("in_place", [True, False])
def test_what_the_user_puts_at_the_path_meanwhile_is_kept(qprof, program, file, in_place):
    process = start(qprof, program, "early=1", "wait", "late=300000")
    if not in_place:
        file.rename(qprof.folder / "moved")
    file.write_text("mine")
    done = processes.finish(process)
    assert file.read_text() == "mine"
    if in_place:
        assert "not overwritten" in done.stderr
    else:
        assert whole(qprof, "moved") == {"early": 1, "late": 300_000}


def test_a_process_that_makes_no_call_touches_nothing(qprof, program, file):
    exported = {**FILE, "LD_PRELOAD": qprof.lib / "libqprof.so"}
    plain = build_program("file_writing.c", instrument=False)

    def run_them():
        qprof.execute("sh", "-c", "/bin/true", env=exported)
        qprof.execute(plain, "filter", "early=1", env=exported)
        qprof.execute(program, "fork=1", "exec", env=FILE)

    run_them()
    assert not listing(qprof)
    qprof.execute(program, "early=5", env=FILE)
    recorded = file.read_bytes()
    run_them()
    assert calls(qprof.report(file, env=FILE)) == {"early": 5}
    assert listing(qprof) == [file.name] and file.read_bytes() == recorded


def test_a_recording_that_never_starts_says_so_and_displaces_nothing(qprof, program):
    paused = {**FILE, "QPROF_START": 0}
    qprof.execute(program, "early=1", env=paused)
    assert "QPROF_START=0" in qprof.run("report", "run.ptrace", status=1).stderr
    qprof.execute(program, "early=2", env=FILE)
    assert "QPROF_START=0" in qprof.execute(program, "early=3", env=paused).stderr
    assert listing(qprof) == ["run.ptrace"] and whole(qprof) == {"early": 2}


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_the_earlier_run_is_kept_once_for_all_processes_of_a_run(qprof, program, file, shell):
    for count in (1, 2):
        qprof.execute(program, f"early={count}", env=FILE)
    file.chmod(0o600)
    script = "$0 late=1; cd /; $0 late=10 kill; $0 fork=8 late=100 exec late=1000"
    qprof.execute(shell, "-c", script, program,
                  env={**FILE, "LD_PRELOAD": qprof.lib / "libqprof.so"})
    assert listing(qprof) == ["run.ptrace", "run.ptrace.old"]
    assert (whole(qprof), whole(qprof, "run.ptrace.old")) == ({"late": 8811}, {"early": 2})
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_second_run_joins_one_that_still_writes(qprof, program):
    process = start(qprof, program, "early=1", "wait", "early=1")
    qprof.execute(program, "late=3", env=FILE)
    assert whole(qprof) == {"early": 1, "late": 3}
    processes.finish(process)
    assert whole(qprof) == {"early": 2, "late": 3} and listing(qprof) == ["run.ptrace"]


def test_files_of_the_user_with_the_names_beside_it_are_kept(qprof, program):
    theirs = [qprof.folder / "run.ptrace.old", qprof.folder / ".run.ptrace.spool"]
    for path in theirs:
        path.write_text("mine")
    qprof.execute(program, "early=1", env=FILE)
    assert "run.ptrace.old.1" in qprof.execute(program, "late=1", env=FILE).stderr
    assert [path.read_text() for path in theirs] == ["mine", "mine"]
    assert (whole(qprof), whole(qprof, "run.ptrace.old.1")) == ({"late": 1}, {"early": 1})


def test_a_symbolic_link_stays_one(qprof, program, file):
    file.symlink_to("target")
    for step in ("early=1", "late=1"):
        qprof.execute(program, step, env=FILE)
    assert file.is_symlink()
    assert (whole(qprof), whole(qprof, "target.old")) == ({"late": 1}, {"early": 1})


@pytest.mark.parametrize("steps", [
    ["sleeper=7"], ["sleeper=7", "exec=/missing"], ["exec=/missing", "sleeper=7"],
    ["sleeper=7", "exec"], ["close", "fork=1", "sleeper=7"]], ids=" ".join)
def test_the_last_process_leaves_one_whole_file(qprof, program, steps):
    qprof.execute(program, "early=100000", *steps, "late=5", env=FILE)
    assert listing(qprof) == ["run.ptrace"] and not warns(qprof.report("run.ptrace"), "abrupt")
    assert whole(qprof) == {"early": 100_000, "busy": 7, "late": 5}


def test_a_crashed_run_stays_whole_when_it_is_moved_or_run_over(qprof, program, file):
    (qprof.folder / "kept").mkdir()
    for count in (1, 2):
        qprof.execute(program, "sleeper=7", f"early={count}", "kill", env=FILE, status=KILLED)
        file.rename(qprof.folder / f"kept/{count}")
    qprof.execute(program, "early=3", "kill", env=FILE, status=KILLED)
    qprof.execute(program, "late=1", env=FILE)
    for count in (1, 2):
        assert whole(qprof, f"kept/{count}") == {"busy": 7, "early": count}
    assert whole(qprof, "run.ptrace.old") == {"early": 3}


def test_a_crashed_run_without_its_spool_lacks_little_and_says_so(qprof, program):
    qprof.execute(program, "early=10", "sleep=150", "late=1", "kill", env=FILE, status=KILLED)
    (qprof.folder / ".run.ptrace.spool").unlink()
    report = qprof.report("run.ptrace")
    assert calls(report)["early"] == 10 and warns(report, "last calls are missing")


def test_the_spool_stays_small(qprof, program):
    process = start(qprof, program, "early=5000000", "wait")
    assert (qprof.folder / ".run.ptrace.spool").stat().st_size < 2 << 20
    processes.finish(process)


@pytest.mark.parametrize("first", ["early=1", "early=0"])
@pytest.mark.parametrize("steps", [
    ["chdir=/"], ["setuid"], ["close", "setuid", "fork=1"], ["chroot=jail", "setuid"],
    ["filter"], ["close", "chroot=jail", "setuid", "filter", "fork=1"]], ids=" ".join)
def test_a_program_that_confines_itself_is_recorded_whole(qprof, program, first, steps):
    if "setuid" in steps:
        need_root()
    (qprof.folder / "jail").mkdir()
    qprof.execute(program, "early=9", env=FILE)
    assert not qprof.execute(program, first, *steps, "late=300000", env=FILE).stderr
    assert list(whole(qprof).values()).count(300_000) == 1
    assert whole(qprof, "run.ptrace.old") == {"early": 9}
    qprof.execute(program, "early=1", env=FILE)
    assert 300_000 in whole(qprof, "run.ptrace.old").values()
    assert listing(qprof) == ["jail", "run.ptrace", "run.ptrace.old"]


def test_a_sandboxed_program_goes_past_the_room_that_was_set_aside_on_disk(qprof, program):
    qprof.execute(program, "early=1", "filter", "fork=2", "early=4000000", env=FILE)
    assert whole(qprof) == {"early": 8_000_001}


def test_a_sandboxed_program_with_no_more_room_counts_its_loss(qprof, program):
    qprof.execute("prlimit", "--fsize=1000000", program, "early=1", "filter", "early=999999",
                  env=FILE)
    report = qprof.report("run.ptrace")
    assert report["lost_events"] and warns(report, "seccomp")
    assert abs(calls(report)["early"] + report["lost_events"] / 2 - 1_000_000) <= 1


def test_a_folder_that_cannot_be_written(plain_user, program):
    program = plain_user.copy(program)
    plain_user.execute("touch", "run.ptrace")
    plain_user.folder.chmod(0o555)
    plain_user.execute(program, "early=1", "kill", env=FILE, status=KILLED)
    assert whole(plain_user) == {"early": 1}
    said = plain_user.execute(program, "late=1", env=FILE).stderr
    kept = said.partition(" as ")[2].partition(",")[0]
    assert (whole(plain_user), whole(plain_user, kept)) == ({"late": 1}, {"early": 1})
    os.unlink(kept)


@pytest.mark.parametrize("ending", [[], ["kill"]], ids=["exit", "kill"])
@pytest.mark.parametrize("variables", [{}, {"QPROF_MIN_DURATION": "1ms"}], ids=["all", "folded"])
def test_a_chunk_that_is_written_piece_by_piece(qprof, program, variables, ending):
    steps = ["early=20000", "sleep=110"] * 3 + ["early=70000"]
    qprof.execute(program, "early=10000", *steps, *ending, env={**FILE, **variables}, status=None)
    assert whole(qprof) == {"early": 140_000} and not warns(qprof.report("run.ptrace"), "damaged")


def test_an_exec_with_a_new_environment_stays_in_the_run(qprof, program):
    qprof.execute(program, "early=1", "exec=/usr/bin/env", "-i", "QPROF_FILE=run.ptrace", program,
                  "late=1", env=FILE)
    assert listing(qprof) == ["run.ptrace"] and whole(qprof) == {"early": 1, "late": 1}


def test_an_unfinished_file_of_the_first_version(qprof):
    qprof.execute("tar", "xf", FIXTURES / "file-with-spool-1.tar.xz")
    report = qprof.report("run.ptrace")
    assert calls(report)["late"] == 20_000 and warns(report, "earlier part")
    assert not warns(report, "last calls")


def test_a_damaged_spool_harms_neither_the_reader_nor_the_next_run(qprof, program, trials):
    spool = qprof.folder / ".run.ptrace.spool"
    for seed in range(trials):
        qprof.execute(program, "sleeper=7", "early=3000", "kill", env=FILE, status=KILLED)
        chance, data = random.Random(seed), bytearray(spool.read_bytes())
        for page in range(0, len(data), 4096):
            data[page + chance.randrange(256)] = chance.randrange(256)
        spool.write_bytes(data[:chance.randrange(len(data) * 2)])
        assert qprof.run("report", "run.ptrace", status=None).returncode in (0, 1), seed
        qprof.execute(program, "late=1", env=FILE)
        assert whole(qprof) == {"late": 1}, seed
        spool.unlink(missing_ok=True)
