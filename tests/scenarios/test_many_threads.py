"""Thousands of threads can starve the recorder, and must not lose their calls for that."""
import signal

import pytest

from support import ROOT, build_program
from support.control import Controlled

THREADS = 3000


@pytest.mark.parametrize(("source", "arguments", "function"), [
    (ROOT / "tests/bench/programs/parallel.c", [THREADS, 1], "fib"),
    ("crowded.c", ["herd", THREADS], "take_turns"),
], ids=["one after another", "all at once"])
@pytest.mark.alone
def test_calls_wait_for_a_recorder_that_does_not_run(qprof, source, arguments, function):
    recording = Controlled(qprof, "record", "--scheduler", "none", "--", "sh", "-c",
                           'read -r go; "$@" >/dev/null; echo done', "sh",
                           build_program(source), *arguments)
    recording.process.send_signal(signal.SIGSTOP)
    try:
        print("go", file=recording.process.stdin, flush=True)
        assert recording.process.stdout.readline() == "done\n"
    finally:
        recording.process.send_signal(signal.SIGCONT)
    recording.finish()
    report = qprof.report()
    assert (report.function(function)["calls"], report["lost_events"]) == (THREADS, 0)
