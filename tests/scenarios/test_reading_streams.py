"""The reading commands with closed or full streams, odd paths and odd names."""
import shutil

import pytest

from support import build_program


def in_shell(qprof, command, **options):
    return qprof.execute("sh", "-c", f'"$0" {command}', qprof.path, **options)


@pytest.fixture
def trace(qprof, guest_traces):
    shutil.copytree(guest_traces / "lossy", qprof.folder / "qprof.data")


@pytest.mark.parametrize("stream", [">&-", ">/dev/full"])
@pytest.mark.parametrize("command", [
    "--version", "--help", "report", "migrations", "diff qprof.data qprof.data",
    "export --format folded -o -", "view --html -", "view --no-browser"])
def test_a_result_that_cannot_be_written_is_a_failure(qprof, trace, command, stream):
    assert "cannot write the result" in in_shell(qprof, f"{command} {stream}", status=1).stderr


def test_warnings_never_land_in_an_export(qprof, trace):
    assert "warning" in qprof.run("export", "--format", "folded", "-o", "whole").stderr
    in_shell(qprof, "export --format folded -o quiet 2>&-")
    assert (qprof.folder / "quiet").read_bytes() == (qprof.folder / "whole").read_bytes()


def test_a_page_does_not_replace_its_trace(qprof):
    qprof.execute(build_program("odd_names.c", link=True), env={"QPROF_FILE": "only"})
    assert "the trace itself" in qprof.run("view", "only", "--html", "./only", status=1).stderr
    assert qprof.report("only").function("rest")["calls"] == 1


def test_csv_is_utf_8(qprof):
    qprof.execute(build_program("odd_names.c", link=True), env={"QPROF_FILE": "odd"})
    in_shell(qprof, "report odd --threads --format csv >threads.csv")
    assert "[2J\ufffd" in (qprof.folder / "threads.csv").read_text(encoding="utf-8")


def test_an_early_end_does_not_blame_the_build(qprof):
    recording = qprof.record(build_program("odd_names.c"))
    stderr = qprof.run("report", recording.trace, "--end", "1ns", status=None).stderr
    assert "--end" in stderr and "-finstrument-functions" not in stderr


def test_a_page_of_a_trace_named_like_an_option(qprof, guest_traces):
    shutil.copytree(guest_traces / "spike", qprof.folder / "-a é")
    page = qprof.run("view", "--sysroot", guest_traces / "sysroot", "--html", "-", "--", "-a é")
    assert '{"function":"frame"' in page.stdout.partition('id="answer-why"')[2]
