"""Names and source lines: right ones when they can be had, else none and the reason."""
import json
import re
import shutil

import pytest

from support import PROGRAMS, Report, build_program, run

# Each function's file, and the text of the line that defines it.
DEFINITIONS = {
    "main": ("names.cc", "int main()"),
    "shapes::Square::area() const": ("names.cc", "int Square::area() const"),
    "shapes::twice<int>(int)": ("names.cc", "template <typename T> T twice(T value)"),
    "overloaded(int)": ("names.cc", "static int overloaded(int value)"),
    "overloaded(char const*)": ("names.cc", "static int overloaded(const char *text)"),
    "exported": ("names_library.c", "int exported(int number)"),
    "hidden": ("names_library.c", "static int hidden(int number)"),
}
STATES = {"main", "compute", "doze", "nap"}


def build_names(*flags, compiler="g++"):
    library = build_program("names_library.c", shared=True)
    place = (f"-L{library.parent}", f"-Wl,-rpath,{library.parent}", "-lnames_library")
    return build_program("names.cc", *flags, *place, compiler=compiler)


def report_and_notes(qprof, *arguments):
    done = qprof.run("report", "--format", "json", *arguments)
    return Report(json.loads(done.stdout)), done.stderr


def is_unnamed(report):
    rows = report["functions"]
    return rows and all(row["name"] == row["address"] and not row["line"] for row in rows)


def build_id(program):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]


def split_debug(program, debug_file, link=True):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug_file)
    run("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug_file}"] * link, program)


@pytest.mark.parametrize("compiler, flags, options", [
    ("g++", [], []),
    ("g++", [], ["--per-event"]),
    ("g++", ["-no-pie", "-fno-pie"], []),
    ("g++", ["-no-pie", "-fno-pie"], ["--per-event"]),
    ("g++", ["-O0", "-gdwarf-4", "-Wl,--build-id=none"], []),
    ("clang++", [], []),
], ids=str)
def test_names_and_lines(qprof, compiler, flags, options):
    report = qprof.report(qprof.record(build_names(*flags, compiler=compiler), options=options))
    assert report.names == DEFINITIONS.keys()
    assert report.function("hidden")["module"].endswith("libnames_library.so")
    for name, (file, text) in DEFINITIONS.items():
        row = report.function(name)
        assert row["calls"] == 1
        if name == "exported" and "-no-pie" in flags:
            continue  # its address is a stub in the program, which has no source
        line = (PROGRAMS / file).read_text().splitlines().index(text) + 1
        assert (row["file"], row["line"]) == (str(PROGRAMS / file), line), name


@pytest.mark.parametrize("options", [[], ["--per-event"]], ids=str)
@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=str)
def test_the_recording_keeps_its_names(qprof, options, flags):
    program = qprof.copy(build_program("scenarios.c", *flags))
    recording = qprof.record(program, "calls", 5, options=options)
    shutil.copy(build_program("scenarios.c", "-O0", *flags), program)
    rebuilt = qprof.report(recording)
    program.unlink()
    for report in (rebuilt, qprof.report(recording)):
        assert report.names == {"main", "fib"}
        assert not report.function("fib")["line"]


@pytest.mark.parametrize("folder", ["", ".debug"])
@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=str)
def test_debug_link(qprof, folder, flags):
    program = qprof.copy(build_program("scenarios.c", *flags))
    debug_file = qprof.folder / folder / "débug file"
    split_debug(program, debug_file)
    recording = qprof.record(program, "calls", 5)
    assert qprof.report(recording).function("fib")["file"] == str(PROGRAMS / "scenarios.c")

    split_debug(qprof.copy(build_program("scenarios.c", "-O0", *flags, name="other")), debug_file)
    report, notes = report_and_notes(qprof, recording.trace)
    assert is_unnamed(report)
    assert notes.count("is stripped and no debug file matches") == 1


def test_build_id_folder_with_and_without_the_binary(qprof, scenarios):
    program, identity = qprof.copy(scenarios), build_id(scenarios)
    debug_file = qprof.folder / f"root/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug"
    split_debug(program, debug_file, link=False)
    recording = qprof.record(program, "calls", 5)
    assert is_unnamed(qprof.report(recording))
    assert qprof.report(recording, "--sysroot", "root").function("fib")["line"]
    program.unlink()
    assert qprof.report(recording, "--sysroot", "root").function("fib")["line"]


def test_sysroot(qprof, guest_traces):
    trace, sysroot = guest_traces / "states", guest_traces / "sysroot"
    assert qprof.report(trace, "--sysroot", sysroot).names == STATES
    assert qprof.report(trace, "--sysroot", sysroot / "opt/app").names == STATES
    report, notes = report_and_notes(qprof, trace)
    assert is_unnamed(report)
    assert "/opt/app/scenarios" in notes and "--sysroot" in notes


def test_a_rebuilt_binary_gives_no_name(qprof, guest_traces):
    """The same code at the same offsets: only the build ID differs."""
    original = guest_traces / "sysroot/opt/app/scenarios"
    identity = bytes.fromhex(build_id(original))
    rebuilt = qprof.folder / "root/opt/app/scenarios"
    rebuilt.parent.mkdir(parents=True)
    rebuilt.write_bytes(original.read_bytes().replace(identity, identity[::-1]))
    report, notes = report_and_notes(qprof, guest_traces / "states", "--sysroot", "root")
    assert is_unnamed(report)
    assert "was rebuilt" in notes


def test_a_pipe_in_place_of_the_binary_does_not_block(qprof, guest_traces):
    (qprof.folder / "root/opt/app").mkdir(parents=True)
    qprof.execute("mkfifo", "root/opt/app/scenarios")
    report, notes = report_and_notes(qprof, guest_traces / "states", "--sysroot", "root")
    assert is_unnamed(report)
    assert "not a regular file" in notes


@pytest.mark.parametrize("nm_options, newline", [
    ([], "\n"), (["-C"], "\r\n"), (["-S", "-C", "-n"], "\n"), (["-l"], "\r\n"),
], ids=str)
def test_listing_names_the_program_and_not_its_library(qprof, nm_options, newline):
    library = qprof.copy(build_program("names_library.c", shared=True))
    program = qprof.copy(build_names())
    # The listing gets a symbol at each offset of the library too; as an alias, it would lose.
    in_library = run("nm", "--defined-only", library).stdout
    listing = run("nm", *nm_options, program).stdout + re.sub(r"\w+\n", "___wrong\n", in_library)
    (qprof.folder / "listing").write_text(listing, newline=newline)
    run("strip", program, library)
    recording = qprof.record(program, env={"LD_LIBRARY_PATH": qprof.folder})
    names = qprof.report(recording, "--symbols", "listing").names
    # nm -C prints a template's return type.
    named = {name.removeprefix("int ") for name in names if not name.startswith("0x")}
    assert named == DEFINITIONS.keys() - {"hidden"}


@pytest.mark.parametrize("option, value, message", [
    ("--sysroot", "missing", "is not a folder"),
    ("--symbols", "missing", "nm PROGRAM"),
    ("--symbols", PROGRAMS / "names.cc", "lists no function"),
])
def test_bad_options(qprof, guest_traces, option, value, message):
    assert message in qprof.run("report", guest_traces / "states", option, value, status=1).stderr
