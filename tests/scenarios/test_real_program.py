"""Duktape's call counts, function by function, against a counter that shares nothing with qprof."""
from collections import Counter

import pytest

from support import run
from support.duktape import build_duktape, parse_counts, quiet_script


def names_by_offset(program):
    rows = [line.split() for line in run("nm", "--defined-only", program).stdout.splitlines()]
    return {int(address, 16): name for address, kind, name in rows if kind in "Tt"}


@pytest.mark.parametrize("options", [[], ["--per-event"]], ids=["packed", "per-event"])
def test_duktape_call_counts(qprof, options):
    program = build_duktape(counted=True)
    recording = qprof.record(program, quiet_script(100), options=options)
    assert "result 1000\n" in recording.stdout

    names = names_by_offset(program)
    expected = Counter()
    for offset, calls in parse_counts(recording.stdout).items():
        expected[names[offset]] += calls
    assert len(expected) > 500 and expected.total() > 200_000

    report = qprof.report(recording)
    assert report["lost_events"] == 0
    assert {row["name"]: row["calls"] for row in report["functions"]} == expected
    assert not [row["name"] for row in report["functions"] if row["incomplete"]]
