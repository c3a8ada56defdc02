"""When a recording has no calls, the recorder and the report name the true cause."""
import os

import pytest

from support import LIB, build_program, need_root

PROGRAMS = {
    "has no instrumentation": lambda: build_program("service.c", instrument=False),
    "linked statically": lambda: build_program("service.c", "-static"),
    "built with -pg": lambda: build_program("service.c", "-pg", instrument=False),
    "its own hooks": lambda: build_program("own_hooks.c", "-s"),
}


def check_cause(qprof, recording, cause):
    for said in (recording.stderr, qprof.run("report", recording.trace, status=None).stderr):
        assert cause in said
        assert "build the program with" not in said


@pytest.mark.parametrize("cause", PROGRAMS)
def test_the_cause_is_in_the_programs_file(qprof, cause):
    program = qprof.copy(PROGRAMS[cause]())
    script = qprof.folder / "script"
    script.write_text(f"#!/bin/sh\n./{program.name} 1\n")
    script.chmod(0o755)
    for command in ([program, 1], ["env", program, 1], [script]):
        done = qprof.record(*command)
        check_cause(qprof, done, cause)
        assert f"{program.name}'" in done.stderr


@pytest.mark.parametrize("options, wrapper, cause", [
    (["--env", "QPROF_START=0"], [], "QPROF_START=0"),
    (["--per-event", "--scheduler=none"], ["env", "QPROF_START=0"], "QPROF_START=0"),
    (["--suspended"], [], "--suspended"),
    (["--include", "absent"], [], "--include"),
    ([], ["env", "-u", "LD_PRELOAD"], "LD_PRELOAD"),
])
def test_the_cause_is_in_how_it_was_run(qprof, options, wrapper, cause):
    recording = qprof.record(*wrapper, build_program("service.c"), 1, options=options)
    check_cause(qprof, recording, cause)


def test_a_program_that_cannot_load(qprof):
    library = build_program("service.c", shared=True, name="libabsent.so")
    program = build_program("service.c", f"-L{library.parent}", "-Wl,--no-as-needed", "-labsent")
    check_cause(qprof, qprof.record(program, status=127), "could not start")


def test_a_set_user_id_program(qprof):
    need_root()
    program = qprof.copy(build_program("service.c"))
    os.chown(program, 65534, -1)
    program.chmod(0o4755)
    check_cause(qprof, qprof.record(program, 1), "set-user-ID")


@pytest.mark.parametrize("source, flags, cause", [
    ("service.c", ["-pg"], "built with -pg"),
    ("own_hooks.c", ["-finstrument-functions"], "its own hooks")])
def test_a_program_that_cannot_write_its_file_says_why(qprof, source, flags, cause):
    program = build_program(source, *flags, instrument=False)
    done = qprof.execute(program, 1, env={"QPROF_FILE": "file", "LD_PRELOAD": LIB / "libqprof.so"})
    assert cause in done.stderr and not (qprof.folder / "file").exists()
