"""A program that is built with a sanitizer runs, whatever its options are, and is recorded."""
import pytest

from support import LIB, build_program

SCRIPT = ["sh", "-c", 'ASAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS= UBSAN_OPTIONS= "$0" "$@" 2>&1']
BUILDS = [("gcc", "address"), ("clang", "address"), ("gcc", "thread"), ("clang", "thread"),
          ("gcc", "undefined"), ("clang", "undefined"), ("gcc", "leak")]


@pytest.mark.parametrize("compiler, sanitizer", BUILDS)
def test_a_script_sets_the_options(qprof, compiler, sanitizer):
    program = build_program("sanitized.c", f"-fsanitize={sanitizer}", compiler=compiler)
    assert qprof.report(qprof.record(*SCRIPT, program)).function("fill")["calls"] == 1


@pytest.mark.parametrize("compiler, sanitizer", BUILDS[:4])
def test_per_event(qprof, compiler, sanitizer):
    program = build_program("sanitized.c", f"-fsanitize={sanitizer}", compiler=compiler)
    script = 'for _ in 1 2 3 4 5; do "$0" || exit; done'
    recording = qprof.record("sh", "-c", script, program, options=["--per-event"])
    assert qprof.report(recording).function("fill")["calls"] == 5


def test_preloaded_by_hand(qprof):
    program = build_program("sanitized.c", "-fsanitize=address")
    qprof.execute(program, env={"LD_PRELOAD": LIB / "libqprof.so", "QPROF_FILE": "run.ptrace",
                                "ASAN_OPTIONS": None})
    assert qprof.report("run.ptrace").function("fill")["calls"] == 1


def test_the_programs_own_defaults_hold_and_its_errors_are_found(qprof):
    program = build_program("sanitized.c", "-fsanitize=address", "-DOWN_DEFAULTS")
    done = qprof.record(*SCRIPT, program, "overflow", status=42)
    assert "heap-buffer-overflow" in done.stdout
