"""Runs the scripts of all selected tests in guests, which share them out as they go.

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
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import ROOT, build_program, need, need_tool

JOB_LIMIT_S = 240
BOOTS = 3
MOST_GUESTS = 4
SILENCE_S = 45
DRIVER = f"""
(while :; do echo >>"$OUT/heartbeat-$GUEST"; sleep 3; done) &
for job in "$OUT"/*/; do
    [ ! -e "$job/status" ] && mkdir "$job/taken-in-boot-$BOOT" 2>/dev/null || continue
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


def boot(out, number, command, limit_s):
    """Ends a guest that falls silent, rather than wait for the limit of all its scripts."""
    heartbeat = out / f"heartbeat-{number}"
    command = f"GUEST={number}; {command}"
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
    for attempt in range(BOOTS):
        left = sum(not (job.folder / "status").exists() for job in jobs.values())
        # An emulated guest keeps one CPU busy.
        guests = range(min(left, len(os.sched_getaffinity(0)), MOST_GUESTS))
        command = f"BOOT={attempt}; {exports}{DRIVER}"
        with ThreadPoolExecutor(MOST_GUESTS) as pool:
            for done in [pool.submit(boot, out, number, command, limit) for number in guests]:
                done.result()
    return jobs


@pytest.fixture
def guest(request, guest_jobs):
    """What this test's script left behind, with `stdout` and `stderr` as files."""
    job = guest_jobs[request.node.get_closest_marker("in_guest").args[0]]
    assert job.read("status").strip() == "0", job.read("stderr")
    return job
