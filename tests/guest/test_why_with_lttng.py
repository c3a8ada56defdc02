"""qprof why with real lttng-modules."""
import pytest

from support import build_program
from support.ros2 import check_blame, robot
from support.why import (blamed, check_contend, check_inversion, check_no_bystander,
                         check_processes, check_sender, check_spike, why)

SCRIPT = """
for name in inversion spike contend; do
    qprof record --scheduler lttng -o $name -- ./scenarios $name
done
for name in processes bystander; do
    qprof record --scheduler lttng -o $name -- ./waits $name
done

lttng-sessiond --daemonize --pidfile="$PWD/daemon"
trap 'pid=$(cat daemon); kill $pid; tail --pid=$pid -f /dev/null' EXIT
lttng create plain --output="$PWD/plain"
lttng enable-event -k 'sched_*'
lttng enable-event -u 'qprof:*'
lttng start
LTTNG_UST_REGISTER_TIMEOUT=-1 QPROF_KERNEL_TRACE=1 ./waits bystander
lttng destroy

qprof recipe -o "$PWD/whole recipe" --event 'ros2:*' | sh -e
LTTNG_UST_REGISTER_TIMEOUT=-1 QPROF_KERNEL_TRACE=1 ./waits processes
LTTNG_UST_REGISTER_TIMEOUT=-1 ./robot
lttng destroy
qprof record --scheduler lttng --event 'ros2:*' -o callbacks -- ./robot
"""


def waits():
    return build_program("waits.c", link=True, name="waits")


pytestmark = pytest.mark.in_guest(SCRIPT, programs=["scenarios.c", waits, robot])


def test_the_scenarios(guest, qprof):
    check_inversion(why(qprof, guest.folder / "inversion", "read_sensor"))
    check_spike(why(qprof, guest.folder / "spike", "frame", "--call", 138))
    check_contend(why(qprof, guest.folder / "contend", "left"))
    check_processes(why(qprof, guest.folder / "processes", "ask_server"))


def test_an_interrupted_thread_is_not_blamed(guest, qprof):
    check_no_bystander(why(qprof, guest.folder / "bystander", "time_out"), "timer")
    check_sender(why(qprof, guest.folder / "bystander", "receive"))


def test_without_interrupt_events_nobody_is_blamed(guest, qprof):
    answer = why(qprof, guest.folder / "plain", "time_out")
    check_no_bystander(answer, "blocked")
    assert not blamed(answer, "thread")
    assert any("irq_*" in note for note in answer["notes"])


def test_the_recipe_is_enough_to_blame(guest, qprof):
    check_processes(why(qprof, guest.folder / "whole recipe", "ask_server"))
    check_blame(qprof, guest.folder / "whole recipe")


def test_the_programs_own_events(guest, qprof):
    check_blame(qprof, guest.folder / "callbacks")
