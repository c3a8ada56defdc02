"""SIGKILL at seeded moments: the program always finishes, and the next recording works."""
import random
import time

import pytest

from support import isolation, wait_until

SCRIPT = 'echo started; "$0" calls 22 && "$0" spike && "$0" calls 22; echo "finished $?"'


def start_recording(qprof, scenarios, output, options):
    with output.open("w") as stream:
        return qprof.start("record", *options, "--", "sh", "-c", SCRIPT, scenarios,
                           stdout=stream, stderr=stream)


@pytest.mark.parametrize("daemon", ["private", "shared"])
def test_killed_at_random_moments(qprof, scenarios, trials, request, daemon):
    sessiond = request.getfixturevalue("sessiond") if daemon == "shared" else None
    output = qprof.folder / "output"
    started = time.monotonic()
    assert start_recording(qprof, scenarios, output, []).wait(120) == 0
    usual_s = time.monotonic() - started
    before = isolation.leftovers()

    rng = random.Random(daemon)
    for trial in range(trials // 2):
        output = qprof.folder / f"output-{trial}"
        options = ["--per-event"] * (trial % 4 == 3)
        recorder = start_recording(qprof, scenarios, output, options)
        time.sleep(rng.uniform(0, usual_s))
        recorder.kill()
        recorder.wait()
        if "started" in output.read_text():
            wait_until(lambda: "finished" in output.read_text(), "the program to finish")
            assert "finished 0" in output.read_text()

        qprof.run("record", "--", scenarios, "calls", 10)
        assert qprof.report().function("fib")["calls"] == 177

    wait_until(lambda: isolation.leftovers() <= before, "daemons and shared memory to go")
    if sessiond:
        wait_until(lambda: "qprof" not in sessiond.lttng("list").stdout, "the sessions to go")
