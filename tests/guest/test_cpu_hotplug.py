"""A CPU that goes offline and returns during a recording."""
import pytest
from support import build_program

SCRIPT = """
switch=/sys/devices/system/cpu/cpu1/online
trap 'echo 1 >$switch' EXIT
record() {
    rm -f asks answers; mkfifo asks answers
    qprof record -o "$1" "${@:2}" --sample -- ./on_one_cpu 1 <asks >answers &
    exec 3>asks 4<answers
    read -r <&4
    echo 0 >$switch; echo 1 >$switch
    sleep 1
    echo go >&3; head -1 <&4 >"$1.ns"
    exec 3>&- 4<&-
    wait $!
}
record returned --scheduler perf
record returned-bpf --scheduler bpf
record returned-switch --scheduler perf-switch
echo 0 >$switch
record late --scheduler perf
"""
pytestmark = pytest.mark.in_guest(
    SCRIPT, programs=[lambda: build_program("on_one_cpu.c", instrument=False)])


@pytest.mark.parametrize("trace", ["returned", "returned-bpf", "returned-switch", "late"])
def test_the_cpu_is_recorded_again(guest, qprof, trace):
    report = qprof.report(guest.folder / trace)
    own_ns = int(guest.read(f"{trace}.ns"))
    assert report.thread("pinned")["running_ns"] > 0.7 * own_ns
    assert report.function("work")["total"]["running_ns"] > 0.5 * own_ns
