"""Each kind of delay with lttng-modules, and throttling, which needs cgroups and sysctls."""
import pytest

from support import delays
from support.why import MS, blamed, why

SOURCES = ["lttng", "bpf", "perf"]
ALL_KINDS = pytest.mark.in_guest("""
qprof record --scheduler lttng -o all -- ./delays >measured
mkdir -p "sysroot$PWD" && cp delays "sysroot$PWD"
""", programs=["delays.c"])
THROTTLING = pytest.mark.in_guest(f"""
groups=/sys/fs/cgroup
mountpoint -q $groups || mount -t cgroup2 none $groups
echo +cpu >$groups/cgroup.subtree_control
mkdir $groups/limited
echo 20000 100000 >$groups/limited/cpu.max
cp /bin/sh bystander
taskset -c 1 nice -n 10 ./bystander -c 'while :; do :; done' &
trap "kill $!; echo 950000 >/proc/sys/kernel/sched_rt_runtime_us" EXIT
echo 600000 >/proc/sys/kernel/sched_rt_runtime_us
for source in {" ".join(SOURCES)}; do
    qprof record --scheduler $source -o cgroup-$source -- \\
        sh -c "echo 0 >$groups/limited/cgroup.procs; exec ./delays fair"
done
qprof record --scheduler lttng -o real-time -- ./delays fifo
""", programs=["delays.c"])


@ALL_KINDS
def test_page_faults(guest, qprof):
    own = delays.measured(guest.read("measured"))
    delays.check_minor_faults(qprof, guest.folder / "all", own)


@ALL_KINDS
def test_without_the_timer_probe_a_note_says_what_is_missing(guest, qprof):
    answer = why(qprof, guest.folder / "all", "sleep_until")
    assert not blamed(answer, "timer_late")
    assert any("cannot tell a late timer" in note for note in answer["notes"])


@ALL_KINDS
def test_system_calls_senders_locks_and_priorities(guest, qprof):
    trace = guest.folder / "all"
    delays.check_kernel_time(qprof, trace, estimated=False)
    delays.check_senders(qprof, trace)
    delays.check_locks(qprof, trace, "--sysroot", guest.folder / "sysroot")
    delays.check_priorities(qprof, trace, has_policy=False)


def check_throttled(answer, **limit):
    """The recorder and the kernel's threads take some of the ready time for themselves."""
    cause = delays.causes(answer, "throttled")[0]
    assert cause["limit"] == limit and cause["ns"] > 0.8 * answer["call"]["ready_ns"] > 100 * MS
    assert blamed(answer, "preempted", thread="bystander") < 0.15 * cause["ns"]


@THROTTLING
@pytest.mark.parametrize("source", SOURCES)
def test_a_cgroups_limit_is_not_the_bystanders_doing(guest, qprof, source):
    check_throttled(why(qprof, guest.folder / f"cgroup-{source}", "compute"),
                    kind="cgroup", allowed_ns=20 * MS, period_ns=100 * MS, cgroup="/limited")


@THROTTLING
def test_real_time_throttling(guest, qprof):
    check_throttled(why(qprof, guest.folder / "real-time", "compute"),
                    kind="real_time", allowed_ns=600 * MS, period_ns=1000 * MS, cgroup=None)
