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
import signal
import subprocess
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import ROOT, build_program, need, need_tool

JOB_LIMIT_S = 240
BOOTS = 3
SILENCE_S = 45
DRIVER = f"""
(while :; do echo >>"$OUT"/heartbeat; sleep 3; done) &
for job in "$OUT"/*/; do
    [ ! -e "$job/status" ] || continue
    work=/tmp/job-$(basename "$job")
    cp -r "$job" "$work" && chmod 1777 "$work" && cd "$work"
    timeout -k 10 {JOB_LIMIT_S} bash -e ./script >stdout 2>stderr </dev/null
    echo $? >status
    find . ! -type s -print0 | cpio -0 -pdu --quiet --no-preserve-owner "$job"
done
kill $!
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


def boot(out, command, limit_s):
    """Ends a guest that falls silent, rather than wait for the limit of all its scripts."""
    heartbeat = out / "heartbeat"
    heartbeat.write_text("")
    environment = {**os.environ, "LIMIT_S": str(limit_s), "CPUS": "2"}
    with subprocess.Popen([ROOT / "tests/guest/run-in-guest", out, command], env=environment,
                          stdin=subprocess.DEVNULL, start_new_session=True) as guest:
        try:
            while guest.poll() is None:
                status = heartbeat.stat()
                if time.time() - status.st_mtime > SILENCE_S * (1 if status.st_size else 4):
                    warnings.warn("the guest froze, and was booted again", stacklevel=1)
                    break
                time.sleep(1)
        finally:
            if guest.poll() is None:
                os.killpg(guest.pid, signal.SIGTERM)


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
    for _ in range(BOOTS):
        if not all((job.folder / "status").exists() for job in jobs.values()):
            boot(out, exports + DRIVER, limit)
    return jobs


@pytest.fixture
def guest(request, guest_jobs):
    """What this test's script left behind, with `stdout` and `stderr` as files."""
    job = guest_jobs[request.node.get_closest_marker("in_guest").args[0]]
    assert job.read("status").strip() == "0", job.read("stderr")
    return job
