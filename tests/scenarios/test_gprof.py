"""PROFDIR, QCONN_PROFILER and gmon files, with the real gprof as the other reader."""
import re
import resource
import shutil
import struct

import pytest
from support import FIXTURES, LIB, build_program, need_root, need_tool
from support.control import Controlled
from support.processes import finish
from support.top import Top

MS = 10**6
HOOKED, PG = "-finstrument-functions", "-pg"
both_builds = pytest.mark.parametrize("flag", [HOOKED, PG])


def counted(*flags, **options):
    return build_program("counted.c", *flags, instrument=False, **{"link": True, **options})


def gprof(qprof, program, file):
    """Each function's (calls, self seconds) in the flat profile."""
    need_tool("gprof")
    done = qprof.execute("gprof", "-b", "-p", program, file)
    assert not done.stderr
    rows = [line.split() for line in done.stdout.splitlines() if re.match(r" *\d+\.\d+ ", line)]
    return {row[-1]: (int(row[3]) if len(row) > 4 else 0, float(row[2])) for row in rows}


def profile(qprof, program, *arguments, **variables):
    done = qprof.execute(program, *arguments, env={"PROFDIR": "new/földer", **variables})
    assert not done.stderr
    return sorted((qprof.folder / "new/földer").iterdir())


def calls_in(report):
    return {row["name"]: row["calls"] for row in report["functions"] if row["calls"]}


@pytest.mark.parametrize("flags", [[HOOKED], [PG], [PG, "-O0", "-no-pie"]], ids=" ".join)
def test_every_thread_is_counted_and_sampled(qprof, flags):
    program = counted(*flags)
    [file] = profile(qprof, program, "threads")
    assert re.fullmatch(r"\d+\.counted", file.name) and not (qprof.folder / "gmon.out").exists()
    expected = {"main": 1, "worker": 4, "leaves": 4, "leaf": 400000, "spin": 4}
    flat = gprof(qprof, program, file)
    assert {name: flat[name][0] for name in expected} == expected
    report = qprof.report(file)
    assert calls_in(report) == expected
    assert 0.25 < flat["spin"][1] < 0.5
    assert report.function("spin")["self"]["running_ns"] / 1e9 == \
        pytest.approx(flat["spin"][1], abs=0.006)
    assert re.search(r"400000 .* leaves\n", qprof.run("report", file, "--callers", "leaf").stdout)


def test_a_preloaded_library_serves_too(qprof):
    [file] = profile(qprof, counted(PG, link=False), "threads", LD_PRELOAD=LIB / "libqprof.so")
    assert qprof.report(file).function("leaf")["calls"] == 400000


@both_builds
def test_one_file_a_process_however_it_ends(qprof, flag):
    files = profile(qprof, counted(flag), "forks")
    reports = [qprof.report(file) for file in files]
    assert sorted(report.function("leaf")["calls"] for report in reports) == [5, 100, 200, 300]
    assert qprof.report(files[0].parent).function("leaf")["calls"] == 605
    assert qprof.report(files[0].parent).function("spin")["self"]["running_ns"] > 60 * MS
    pid = files[1].name.partition(".")[0]
    assert calls_in(qprof.report(files[0].parent, "--pid", pid)) == calls_in(reports[1])


def test_the_timer_does_not_change_the_program(qprof):
    program = counted(HOOKED)
    assert qprof.execute(program, "signals", env={"PROFDIR": "."}).stdout == "0 1 1\n"
    assert qprof.report(".").function("spin")["self"]["running_ns"] > 150 * MS


def test_libraries_at_one_address_keep_their_names(qprof):
    libraries = [build_program("counted_library.c", f"-DNAME={name}", shared=True,
                               name=f"lib{name}.so") for name in ("first", "other")]
    [file] = profile(qprof, counted(HOOKED), "libraries", *libraries, libraries[0])
    calls = calls_in(qprof.report(file))
    assert (calls["first"], calls["other"]) == (3 + 5, 4)
    # A library that comes back adds to its arcs. New ones would take 42 bytes for each load.
    [again] = set(profile(qprof, counted(HOOKED), "libraries", *[libraries[0]] * 300)) - {file}
    assert calls_in(qprof.report(again))["first"] == sum(range(3, 303))
    assert again.stat().st_size < file.stat().st_size + 300 * 42 / 2


@pytest.mark.parametrize("variables", [{}, {"QCONN_PROFILER": "/dev/profiler"}], ids=str)
def test_the_counts_leave_room_for_mlockall(plain_user, variables):
    need_tool("prlimit")
    if 0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] < 8 << 20:
        pytest.skip("the limit on locked memory is below 8 MiB")
    program = plain_user.copy(build_program("locked_counts.c", link=True))
    done = plain_user.execute("prlimit", f"--memlock={8 << 20}", program,
                              env={"PROFDIR": "prof", **variables})
    assert (done.stdout, done.stderr) == ("0\n", "")
    assert calls_in(plain_user.report("prof"))["leaf"] == 5120


def test_without_the_variable_libc_writes_gmon_out(qprof):
    program = counted(PG)
    qprof.execute(program)
    flat = gprof(qprof, program, "gmon.out")
    assert "--program" in qprof.run("report", "gmon.out", status=1).stderr
    spin = qprof.report("gmon.out", "--program", program).function("spin")
    assert spin["calls"] == flat["spin"][0] == 1
    assert spin["self"]["running_ns"] / 1e9 == pytest.approx(flat["spin"][1], abs=0.011)
    qprof.copy(program)
    shutil.copy(qprof.folder / "gmon.out", qprof.folder / "77.counted")
    assert qprof.report("77.counted").function("early")["calls"] == 1


def test_a_moved_or_rebuilt_program(qprof):
    program = qprof.copy(counted(HOOKED))
    [file] = profile(qprof, program)
    moved = program.rename(file.parent / "counted")
    assert "early" in qprof.report(file).names
    shutil.copy(counted(HOOKED, "-O0"), program)
    assert "early" not in qprof.report(file).names
    assert "early" in qprof.report(file, "--program", moved).names
    assert "not the build" in qprof.run("report", file, "--program", program, status=1).stderr


def test_no_root_and_an_unwritable_folder(plain_user):
    program = plain_user.copy(counted(HOOKED, link=False))
    preload = {"LD_PRELOAD": plain_user.lib / "libqprof.so"}
    [file] = profile(plain_user, program, **preload)
    assert plain_user.report(file).function("early")["calls"] == 1
    [line] = plain_user.execute(program, env={"PROFDIR": "/proc/x", **preload}).stderr.splitlines()
    assert "PROFDIR" in line


def test_damaged_and_newer_files(qprof):
    [file] = profile(qprof, counted(HOOKED), "threads")
    whole = file.read_bytes()
    file.write_bytes(whole[:-3])
    assert "damaged" in qprof.run("report", file).stderr
    file.write_bytes(whole[:10])
    assert "cut short" in qprof.run("report", file, status=1).stderr
    file.write_bytes(whole[:16] + struct.pack("=I", 2) + whole[20:])
    assert "newer" in qprof.run("report", file, status=1).stderr


def test_a_file_of_the_first_version(qprof, guest_traces):
    report = qprof.report(FIXTURES / "states-v1.gmon", "--sysroot", guest_traces / "sysroot")
    assert calls_in(report) == {"main": 1, "compute": 1, "doze": 1, "nap": 20}
    assert report.function("compute")["self"]["running_ns"] == pytest.approx(200 * MS, rel=0.01)


@pytest.mark.parametrize("weight", [None, "wall"])
def test_any_trace_exports_as_gmon(qprof, weight):
    program = build_program("scenarios.c", link=True)
    qprof.execute(program, "states", env={"QPROF_FILE": "trace"})
    options = ["--weight", weight] if weight else []
    qprof.run("export", "trace", "--format", "gmon", "-o", "out", *options)
    flat, back = gprof(qprof, program, "out"), qprof.report("out")
    report = qprof.report("trace")
    assert {"nap", "doze"} <= report.names
    for row in report["functions"]:
        ns = row["self"][f"{weight or 'running'}_ns"]
        assert flat[row["name"]] == (row["calls"], pytest.approx(ns / 1e9, abs=0.006))
        assert back.function(row["name"])["self"]["wall_ns"] == pytest.approx(ns, abs=500)
    assert "scenarios" in qprof.run("export", "trace", "--format", "gmon", "-o", "out",
                                    "--module", "other", status=1).stderr


def test_the_export_finds_the_program_in_any_folder_and_below_a_sysroot(qprof):
    library = build_program("counted_library.c", "-DNAME=inner", shared=True)
    source = qprof.folder / "small.c"
    source.write_text("void entry(void); int main(void) { entry(); }")
    (qprof.folder / "my.sources").mkdir()
    program = qprof.copy(build_program(source, library, link=True)).rename(
        qprof.folder / "my.sources/small")
    qprof.execute(program, env={"QPROF_FILE": "trace"})
    assert f"give gprof {program} " in qprof.run(
        "export", "trace", "--format", "gmon", "-o", "here").stderr
    program.rename(qprof.folder / "small")
    qprof.run("export", "trace", "--format", "gmon", "-o", "moved", "--sysroot", ".")
    assert (qprof.folder / "moved").read_bytes() == (qprof.folder / "here").read_bytes()


def test_counts_of_the_first_version_in_a_trace(qprof):
    qprof.execute("tar", "xf", FIXTURES / "counts-and-timer-format-1.tar.xz")
    report = qprof.report("since-start")
    assert calls_in(report) == {"main": 1, "early": 1, "spin": 1, "leaves": 1, "leaf": 1000}
    assert report.function("spin")["self"]["running_ns"] == 97 * MS


def serve(qprof, flag):
    service = qprof.spawn(counted(flag), "serve", env={"QCONN_PROFILER": "/dev/profiler"})
    assert service.stdout.readline() == "done\n"
    return service


def ask(service, calls):
    print(calls, file=service.stdin, flush=True)
    assert service.stdout.readline() == "done\n"


@both_builds
def test_attach_has_the_figures_since_the_start(qprof, flag):
    service = serve(qprof, flag)
    for expected in (1020, 1340):
        recording = Controlled(qprof, "attach", service.pid)
        ask(service, 20)
        assert "instrument" not in recording.finish("stop").stderr
        report = qprof.report()
        assert [report.function(name)["calls"] for name in ("leaf", "early")] == [expected, 1]
        assert 60 * MS < report.function("spin")["self"]["running_ns"] < 150 * MS
        ask(service, 300)
    assert "early" not in qprof.report("--begin", "1us").names
    finish(service)


@both_builds
def test_top_has_the_figures_since_the_start(qprof, flag):
    service = serve(qprof, flag)
    top = Top(qprof, service.pid)
    top.until(lambda figures: (figures.calls("early"), figures.calls("leaf")) == (1, 1000))
    ask(service, 20)
    top.until(lambda figures: figures.calls("leaf") == 1020)
    top.interrupt()


def stepping(flag):
    return build_program("file_writing.c", flag, instrument=False, link=True)


def test_no_file_in_the_folder_is_overwritten(qprof):
    program = stepping(HOOKED)
    script = """mkdir prof; echo mine >prof/$$.file_writing.1
                exec $0 early=1 exec=/missing exec late=2"""
    qprof.execute("sh", "-c", script, program, env={"PROFDIR": "prof"})
    last, mine, first = sorted((qprof.folder / "prof").iterdir())
    assert mine.read_text() == "mine\n"
    assert qprof.report(first).function("early")["calls"] == 1
    assert qprof.report(last).function("late")["calls"] == 2


@pytest.mark.parametrize("steps", [["late=2", "quick_exit"], ["chroot=.", "setuid", "late=2"]])
def test_the_file_is_written_at_an_awkward_end(qprof, steps):
    if "setuid" in steps:
        need_root()
    [file] = profile(qprof, stepping(HOOKED), *steps)
    report = qprof.report(file)
    assert report.function("late")["calls"] == 2
    assert not any("missing" in warning for warning in report["warnings"])


@both_builds
def test_a_seccomp_filter_ends_the_counting_and_not_the_program(qprof, flag):
    done = qprof.execute(stepping(flag), "early=3", "spinner", "filter", "late=5000000",
                         env={"PROFDIR": "prof"})
    report = qprof.report("prof")
    assert report.function("early")["calls"] == 3 and "late" not in report.names
    assert "seccomp" in done.stderr and any("seccomp" in line for line in report["warnings"])
