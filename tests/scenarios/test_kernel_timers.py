"""The timer events of lttng-modules, in a trace written here: the guest lacks their probe."""
import struct

EVENTS = {
    "sched_switch": ["prev_tid", "prev_prio", "prev_state", "next_tid", "next_prio"],
    "sched_waking": ["tid"],
    "timer_hrtimer_start": ["hrtimer", "softexpires"],
    "timer_hrtimer_expire_entry": ["hrtimer", "now"],
    "timer_hrtimer_expire_exit": ["hrtimer"],
}
METADATA = """/* CTF 1.8 */
typealias integer { size = 64; align = 8; signed = false; } := u64;
trace { major = 1; minor = 8; byte_order = le; };
clock { name = monotonic; freq = 1000000000; absolute = true; };
typealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; } := stamp;
stream { packet.context := struct { u64 cpu_id; };
         event.header := struct { u64 id; stamp timestamp; }; };
"""


def write_trace(folder, events):
    folder.mkdir()
    (folder / "metadata").write_text(METADATA + "".join(
        f"event {{ name = {name}; id = {number}; fields := struct {{ "
        + "".join(f"u64 {field}; " for field in fields) + "}; };\n"
        for number, (name, fields) in enumerate(EVENTS.items())))
    numbers = [0]
    for time, name, *values in events:
        numbers += [list(EVENTS).index(name), time, *values]
    (folder / "stream").write_bytes(struct.pack(f"<{len(numbers)}Q", *numbers))


def test_lateness_is_measured_on_the_timers_own_clock(qprof):
    wall_clock = 10 ** 18
    write_trace(qprof.folder / "trace", [
        (1000, "sched_switch", 0, 20, 0, 7, 20),
        (1900, "timer_hrtimer_start", 0xa0, wall_clock + 5000),
        (1950, "timer_hrtimer_start", 0xb0, 2500),
        (2000, "sched_switch", 7, 20, 1, 0, 20),
        (8000, "timer_hrtimer_expire_entry", 0xa0, wall_clock + 8000),
        (8100, "sched_waking", 7),
        (8200, "timer_hrtimer_expire_exit", 0xa0),
        (8300, "sched_switch", 0, 20, 0, 7, 20),
    ])
    waits = qprof.report(qprof.folder / "trace", "--waits")["waits"]
    assert {wait["kind"]: wait["total_ns"] for wait in waits if wait["state"] == "blocked"} == {
        "timer": 3000, "timer_late": 3100}
