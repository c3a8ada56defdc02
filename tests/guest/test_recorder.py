"""The recorder where lttng-modules is real, and where perf is forbidden to plain users."""
import pytest

from support import build_program, parse_witness
from support.lttng import listed

KERNEL = """
qprof doctor >doctor
qprof record -o waits -- ./service 100
echo slow | qprof record -o flight --flight-recorder --slower-than reload=500ms -- ./service
unshare --pid --fork --mount-proc qprof record -o contained -- ./scenarios hop
"""
RUNNING = """
mkfifo orders
./linked <orders >answers & exec 3>orders
until grep -q ready answers; do sleep 0.1; done
qprof attach linked -o attached --duration 1s
mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
mkdir /sys/fs/cgroup/service
echo $! >/sys/fs/cgroup/service/cgroup.procs
qprof attach --cgroup service -o cgroup --duration 1s
qprof record -o whole --system-wide --duration 1s
exec 3>&-
wait
"""
JOINED = """
groupadd -f tracing
usermod -aG tracing nobody
lttng-sessiond --daemonize --pidfile="$PWD/daemon"
trap 'pid=$(cat daemon); kill $pid; tail --pid=$pid -f /dev/null' EXIT
lttng create mine --output="$PWD/mine"
lttng enable-event -k sched_switch
lttng enable-channel -u --subbuf-size=1M functions
lttng start
qprof record --session mine -- ./scenarios hop
setpriv --reuid=nobody --regid=nogroup --groups=tracing qprof record -o member -- ./scenarios hop
lttng --mi=xml list >sessions
lttng --mi=xml list mine >rules
lttng destroy mine
"""
NO_PRIVILEGES = """
as_nobody() { HOME=/nonexistent setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"; }
as_nobody qprof doctor >doctor
for name in states hop contend; do
    as_nobody qprof record -o $name -- ./scenarios $name >$name.witness
done
"""
YAMA = """
as_nobody() { HOME=/nonexistent setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"; }
serve() {
    LD_LIBRARY_PATH=$(dirname "$(find "$PREFIX" -name libqprof.so)") \\
        setpriv --reuid=nobody --regid=nogroup --clear-groups "$@" ./sited <orders >answers &
    exec 3>orders
    until grep -q ready answers; do sleep 0.1; done
}
scope=/proc/sys/kernel/yama/ptrace_scope paranoid=/proc/sys/kernel/perf_event_paranoid
trap "echo $(cat $scope) >$scope; echo $(cat $paranoid) >$paranoid" EXIT
echo 1 >$scope
mkfifo orders
serve
as_nobody qprof ps --format csv >listed
as_nobody qprof attach $! -o refused --duration 300ms 2>refusal || echo $? >refusal.status
echo 2 >$paranoid
as_nobody qprof attach $! -o sampled --sample --duration 300ms 2>warning
qprof attach $! -o as-root --scheduler none --overhead off --duration 300ms
exec 3>&-
wait
rm answers
serve env QPROF_FILE=file
as_nobody qprof attach $! -o beside-file --overhead off --duration 300ms
exec 3>&-
wait
"""


def sited():
    return build_program("service.c", sites=True, name="sited")


def linked():
    return build_program("service.c", link=True, name="linked")


kernel = pytest.mark.in_guest(KERNEL, programs=["service.c", "scenarios.c"])
running = pytest.mark.in_guest(RUNNING, programs=[linked])
joined = pytest.mark.in_guest(JOINED, programs=["scenarios.c"])
yama = pytest.mark.in_guest(YAMA, programs=[sited])
no_privileges = pytest.mark.in_guest(NO_PRIVILEGES, programs=["scenarios.c"])


def read(qprof, guest, name, scheduler="lttng"):
    report = qprof.report(guest.folder / name)
    assert (report["scheduler"], report["lost_events"]) == (scheduler, 0)
    return report


@kernel
def test_doctor_finds_the_modules(guest):
    assert guest.read("doctor").endswith("will use: lttng\n")


@kernel
def test_the_causes_of_waits_are_recorded(qprof, guest):
    events = qprof.babeltrace(guest.folder / "waits").stdout
    for name in ("sched_waking", "x86_irq_vectors_local_timer_entry", "irq_softirq_entry",
                 "syscall_entry_clock_nanosleep", "syscall_entry_mmap",
                 "lttng_statedump_process_pid_ns"):
        assert f" {name}: " in events
    assert "sched_stat_" not in events and "syscall_entry_getpid" not in events


@running
@pytest.mark.parametrize("name", ["attached", "cgroup", "whole"])
def test_a_running_process(qprof, guest, name):
    report = read(qprof, guest, name)
    tock = report.function("tock")
    assert tock["total"]["blocked_ns"] > 0.9e6 * tock["calls"] > 0
    assert report.thread("sleeper")["blocked_ns"] > 0.9e9


@kernel
def test_a_snapshot_has_the_kernels_events(qprof, guest):
    reload = read(qprof, guest, "flight").function("reload")
    assert reload["calls"] == 1 and reload["total"]["blocked_ns"] > 550e6


@kernel
def test_a_recorder_in_a_pid_namespace(qprof, guest):
    assert read(qprof, guest, "contained").function("hop_to")["migrations"] == 20


@joined
@pytest.mark.parametrize("name", ["mine", "member"])
def test_the_users_session_and_the_tracing_group(qprof, guest, name):
    assert read(qprof, guest, name).function("hop_to")["migrations"] == 20


@joined
def test_the_users_session_is_left_as_it_was(guest):
    assert listed(guest.read("sessions"), "session") == [("mine", True)]
    assert [name for name, on in listed(guest.read("rules"), "event") if on] == ["sched_switch"]


@no_privileges
def test_doctor_says_how_to_enable_each_source(guest):
    said = guest.read("doctor")
    assert said.count("unavailable") == 4 and said.endswith("will use: self\n")
    assert "usermod -aG tracing" in said and "perf_event_paranoid" in said


@no_privileges
@pytest.mark.parametrize("name, functions", [("states", "compute doze"), ("contend", "left right")])
def test_self_source(qprof, guest, name, functions):
    report = read(qprof, guest, name, "self")
    witness = parse_witness(guest.read(f"{name}.witness"))
    for function in functions.split():
        total, told = report.function(function)["total"], witness[function]
        # The stopwatch also covers a thread's first hook, which the emulator makes slow.
        outside = told["wall_ns"] - total["wall_ns"]
        assert -1e6 < outside < 0.25 * told["wall_ns"]
        slack = 0.03 * told["wall_ns"]
        assert -slack < told["running_ns"] - total["running_ns"] < slack + outside


@no_privileges
def test_self_source_finds_migrations(qprof, guest):
    assert read(qprof, guest, "hop", "self").function("hop_to")["migrations"] == 20


@yama
def test_yama_refuses_an_attach_to_sites_with_its_cause(guest):
    assert guest.read("refusal.status") == "1\n" and not (guest.folder / "refused").exists()
    assert "ptrace_scope is 1. Run qprof with sudo" in guest.read("refusal")
    assert ",no-access," in guest.read("listed")


@yama
def test_under_yama_samples_do_without_the_sites(guest):
    said = guest.read("warning")
    assert "Its calls are left out" in said and "recorded to sampled" in said


@yama
@pytest.mark.parametrize("name, scheduler", [("as-root", "none"), ("beside-file", "perf-switch")])
def test_the_remedies_for_yama_work(qprof, guest, name, scheduler):
    assert read(qprof, guest, name, scheduler).function("tock")["calls"] > 0
    assert "forbids" not in qprof.run("report", guest.folder / name).stderr
