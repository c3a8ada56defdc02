"""Runs the scripts of all selected tests in one boot of the guest.

    @pytest.mark.in_guest("qprof record -- ./scenarios hop", programs=["scenarios.c"])
    def test_hop(guest, qprof):
        assert qprof.report(guest.folder / "qprof.data")["scheduler"] == "lttng"

A script runs as root under `bash -e`, with qprof on PATH, in a folder that anyone may write to and
that holds the programs. Tests with the same script share its run. It must stop what it starts.
A program is a file name, or a function that returns the path of a built one.
"""
import os
import platform
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import ROOT, build_program, need, need_tool, run

JOB_LIMIT_S = 400
DRIVER = f"""
for job in "$OUT"/*/; do
    work=/tmp/job-$(basename "$job")
    cp -r "$job" "$work" && chmod 1777 "$work" && cd "$work"
    timeout -k 10 {JOB_LIMIT_S} bash -e ./script >stdout 2>stderr </dev/null
    echo $? >status
    find . ! -type s -print0 | cpio -0 -pdu --quiet --no-preserve-owner "$job"
done
"""


@dataclass
class Job:
    folder: Path

    def read(self, name):
        return (self.folder / name).read_text()


def prepare(folder, mark):
    folder.mkdir()
    (folder / "script").write_text(mark.args[0])
    for program in mark.kwargs.get("programs", ()):
        shutil.copy(program() if callable(program) else build_program(program), folder)
    return Job(folder)


@pytest.fixture(scope="session")
def guest_jobs(request, tmp_path_factory, public_prefix):
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "qprof-guest"
    need(platform.machine() == "x86_64", "an x86-64 host")
    need_tool("qemu-system-x86_64")
    need(Path(os.environ.get("GUEST_CACHE", cache), "vmlinuz").exists(), "tests/guest/build-guest")

    out = tmp_path_factory.mktemp("guest")
    jobs = {}
    for item in request.session.items:
        mark = item.get_closest_marker("in_guest")
        if mark and mark.args[0] not in jobs:
            jobs[mark.args[0]] = prepare(out / f"{len(jobs):02}", mark)
    limit = JOB_LIMIT_S * (len(jobs) + 1)
    exports = f"export PREFIX={shlex.quote(str(public_prefix))}; PATH=$PREFIX/bin:$PATH"
    run(ROOT / "tests/guest/run-in-guest", out, exports + DRIVER,
        env={"LIMIT_S": limit}, timeout=limit + 30)
    return jobs


@pytest.fixture
def guest(request, guest_jobs):
    """What this test's script left behind, with `stdout` and `stderr` as files."""
    job = guest_jobs[request.node.get_closest_marker("in_guest").args[0]]
    assert job.read("status").strip() == "0", job.read("stderr")
    return job
