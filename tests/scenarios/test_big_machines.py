"""Machines with many CPUs, made up by mounting over the kernel's lists of them."""
import os
import re
import resource
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from support import ROOT, build_program, isolation, need, need_cpus, need_tool, run, wait_until
from support.perf import Attachment, need_bpf, paranoia, start_server, tell, unmodified
from support.processes import finish

CPUS = Path("/sys/devices/system/cpu")
REAL_CPUS = os.sysconf("SC_NPROCESSORS_CONF")
KIB, MIB = 1 << 10, 1 << 20
PARALLEL = ROOT / "tests/bench/programs/parallel.c"


@pytest.fixture
def mount():
    isolation.need_namespaces()
    with ExitStack() as mounts:
        def add(*arguments):
            run("mount", *arguments)
            mounts.callback(run, "umount", "--lazy", arguments[-1])
        yield add


@pytest.fixture
def pretend(mount, tmp_path):
    """Gives a file of the kernel's another text, until the test ends. Returns the stand-in."""
    def replace(path, text):
        stand_in = tmp_path / f"kernel-{Path(path).name}"
        stand_in.write_text(f"{text}\n")
        mount("--bind", stand_in, path)
        return stand_in
    return replace


def count_rings(pid):
    return Path(f"/proc/{pid}/maps").read_text().count("[perf_event]")


@pytest.mark.alone
@pytest.mark.parametrize("machine", [13, 16, 64, 256])
def test_a_plain_users_rings_fit_the_locked_memory(plain_user, pretend, machine):
    """The kernel counts only real CPUs, so we make up as many as leave each that machine's part."""
    limit = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0]
    each = int(Path("/proc/sys/kernel/perf_event_mlock_kb").read_text()) * KIB
    cpus = (limit + REAL_CPUS * each) // (each + 8 * MIB // machine)
    need(paranoia() == 2 and REAL_CPUS < cpus < 100,
         "perf_event_paranoid 2, and a usual `ulimit -l`")
    pretend("/proc/sys/kernel/perf_event_mlock_kb", REAL_CPUS * each // KIB // cpus)
    pretend(CPUS / "possible", f"0-{cpus - 1}")
    pretend(CPUS / "online", f"0-{cpus - 1}")
    shim = build_program("more_cpus.c", f"-DREAL_CPUS={REAL_CPUS}", instrument=False, shared=True)
    recording = plain_user.record(
        plain_user.copy(unmodified()), "light", options=["--sample"], timeout=20,
        env={"LD_PRELOAD": plain_user.copy(shim), "ASAN_OPTIONS": "verify_asan_link_order=0"})
    report = plain_user.report(recording)
    assert report["scheduler"] == "perf-switch" and report.function("light")["samples"] > 0


@pytest.mark.parametrize("running_daemon", [False, True])
def test_many_possible_cpus_cost_no_memory(qprof, pretend, request, running_daemon):
    paranoia()
    pretend(CPUS / "possible", f"0-{REAL_CPUS + 127}")
    if running_daemon:
        request.getfixturevalue("sessiond")
    server = start_server(qprof, unmodified())
    attachment = Attachment(qprof, server.pid, "--sample", "--scheduler", "perf-switch")
    maps = Path(f"/proc/{attachment.process.pid}/maps").read_text()
    rings = count_rings(attachment.process.pid)
    attachment.detach()
    assert len(re.findall("shm-ust-consumer|ust-shm-tmp", maps)) == 1
    assert 0 < rings <= 4 * os.sysconf("SC_NPROCESSORS_ONLN")


def test_bpf_stays_the_source_with_cpus_that_the_kernel_does_not_know(qprof, pretend):
    need_bpf()
    pretend(CPUS / "possible", f"0-{REAL_CPUS + 127}")
    assert qprof.report(qprof.record("true"))["scheduler"] == "bpf"


def test_the_flight_recorder_reaches_as_far_on_many_cpus(plain_user, pretend, mount):
    mount("-t", "tmpfs", "-o", "size=64M,mode=1777", "tmpfs", "/dev/shm")
    pretend(CPUS / "possible", "0-127")
    recording = plain_user.record("sh", "-c", '"$0" 1 29; kill -ABRT $$',
                                  plain_user.copy(build_program(PARALLEL)),
                                  options=["--flight-recorder"], status=None)
    assert plain_user.report(recording).function("fib")["calls"] == 1_664_079


@pytest.mark.alone
def test_many_cpus_drain_in_parallel_and_lose_no_call(qprof, pretend):
    pretend(CPUS / "possible", "0-31")
    pretend(CPUS / "online", "0-31")
    # The recorder is held up, so that it finds much to drain on any machine.
    script = """kill -STOP $PPID; "$0" 6 25 & "$0" 6 25 & wait; kill -CONT $PPID
                sleep 0.3; cat /proc/$PPID/task/*/comm"""
    recording = qprof.record("sh", "-c", script, build_program(PARALLEL),
                             options=["--scheduler", "self"])
    assert recording.stdout.count("qprof-drain") > 1
    report = qprof.report(recording)
    assert (report.function("fib")["calls"], report["lost_events"]) == (12 * 242_785, 0)


@pytest.mark.alone
def test_a_cpu_that_comes_online_is_sampled(qprof, pretend):
    need_cpus(2)
    paranoia()
    online = pretend(CPUS / "online", "0")
    recorder = qprof.spawn("taskset", "-c", "0", qprof.path, "record", "--sample", "--scheduler",
                           "perf-switch", "--", build_program("on_one_cpu.c", instrument=False), 1)
    assert recorder.stdout.readline() == "ready\n"
    rings = count_rings(recorder.pid)
    online.write_text("0-1\n")
    wait_until(lambda: count_rings(recorder.pid) == 2 * rings, "rings on the new CPU")
    time.sleep(0.05)
    tell(recorder, "go")
    finish(recorder, input="")
    assert qprof.report().function("work")["samples"] > 40


def test_an_attach_runs_nothing_on_an_isolated_cpu(qprof, pretend):
    need_cpus(2)
    need_tool("strace")
    paranoia()
    pretend(CPUS / "isolated", "1")
    server = start_server(qprof, unmodified())
    qprof.execute("strace", "-f", "--seccomp-bpf", "-e", "sched_setaffinity", "-o", "calls",
                  qprof.path, "attach", server.pid, "--sample", "--scheduler", "perf-switch",
                  "--duration", "200ms", env={"ASAN_OPTIONS": "detect_leaks=0"})
    calls = (qprof.folder / "calls").read_text()
    sets = [cpus.split() for cpus in re.findall(r"\[([\d ]+)", calls)]
    assert len(sets) > 1 and not any("1" in cpus for cpus in sets)


@pytest.mark.parametrize("cpu", ["max", "cortex-a57"])
def test_the_mask_of_a_signed_address_is_the_machines(qprof, cpu):
    need_tool("qemu-aarch64")
    program = build_program("signed_address.c", "-static", f"-I{ROOT}", instrument=False,
                            compiler="aarch64-linux-gnu-gcc")
    printed = qprof.execute("qemu-aarch64", "-cpu", cpu, program).stdout
    plain, signed, mask = map(int, printed.split())
    assert signed & mask == plain
    assert (signed != plain) if cpu == "max" else (mask == (1 << 55) - 1)
