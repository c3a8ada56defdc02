"""Short names, and one spelling of a name for every command."""
import shlex

import pytest

from support import build_program
from support.perf import probe
from support.viewer import Viewer

SHORT = "Cache<…, map<…> >::flush_to_disk"
COMMANDS = [
    "report", "report --tree", "report --trace", "report --threads", "report --waits",
    "report --locks", "report --cpus", "report --callers NAME", "migrations", "why",
    "why --function NAME", "why --function NAME --slowest 5", "calls --function NAME",
    "periods --function NAME --period 2ms", "diff TRACE",
]


def build(compiler="g++"):
    return build_program("spellings.cc", "-std=c++17", "-O0", compiler=compiler)


def flush_row(qprof, recording):
    rows = qprof.json("report", recording.trace)["functions"]
    return next(row for row in rows if row["short_name"] == SHORT)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_printed_names_choose_what_is_recorded_and_read(qprof, compiler):
    recording = qprof.record(build(compiler))
    rows = qprof.json("report", recording.trace)["functions"]
    assert len({row["short_name"] for row in rows}) == len(rows)
    assert "main::{lambda#1} [spellings.cc:24]" in {row["short_name"] for row in rows}
    whole = flush_row(qprof, recording)["name"]
    for name in (SHORT, whole, "telemetry::Cache<..., map<...>>::flush_to_disk"):
        assert qprof.json("why", recording.trace, "--function", name)["calls"] == 20

    for key in ("short_name", "name"):
        wanted = [row for row in rows if "flush_to_disk" in row["name"]
                  or row["short_name"].startswith("main::")]
        options = [word for row in wanted for word in ("--include", row[key])]
        chosen = qprof.record(build(compiler), options=options)
        assert "matches no" not in chosen.stderr
        assert qprof.report(chosen).names == {row["name"] for row in wanted}


def test_a_probe_takes_a_short_name(qprof):
    program = build_program("spellings.cc", "-std=c++17", "-O0", instrument=False)
    assert [row["calls"] for row in qprof.report(probe(qprof, SHORT, program))["functions"]] == [20]


def test_the_viewer_searches_by_the_same_spellings(qprof):
    viewer = Viewer(qprof, qprof.record(build()).trace, "--no-browser")
    viewer.wait_until_ready()
    rows = viewer.get("summary")["functions"]
    for text, count in ((SHORT, 1), ("telemetry::Cache::flush_to_disk", 2), ("FLUSH_TO", 2)):
        found = [rows[number]["name"] for number in viewer.get("search", text=text)["functions"]]
        assert len(found) == count and all("::flush_to_disk(" in name for name in found)
    viewer.stop()


def test_no_line_is_wider_than_the_terminal(qprof):
    recording = qprof.record(build())
    places = {"NAME": SHORT, "TRACE": recording.trace}
    for command in COMMANDS:
        first, *words = (places.get(word, word) for word in shlex.split(command))
        for columns, more in ((40, []), (80, []), (80, ["--full-names"])):
            text = qprof.run(first, recording.trace, *words, *more, env={"COLUMNS": columns}).stdout
            assert max(map(len, text.splitlines())) <= columns, f"{command}:\n{text}"
    assert "::flush_to_disk" in qprof.run("report", recording.trace, env={"COLUMNS": 80}).stdout

    folded = qprof.run("report", recording.trace, "--full-names", env={"COLUMNS": 80}).stdout
    assert "".join(flush_row(qprof, recording)["name"].split()) in "".join(folded.split())
