"""Writes a small CTF trace from a script of events, for cases that no program makes on demand."""
import struct
from collections.abc import Mapping, Sequence
from pathlib import Path

Fields = Mapping[str, int | str]
# Its time in microseconds, its name, its contexts and its payload.
Event = tuple[int, str, Fields, Fields]

U64 = "integer { size = 64; align = 8; signed = false; }"
TIME = "integer { size = 64; align = 8; signed = false; map = clock.own.value; }"


def declare(fields: Fields) -> str:
    kinds = {int: "integer { size = 64; align = 8; signed = true; }", str: "string"}
    return "struct {" + "".join(f"{kinds[type(value)]} _{name};"
                                for name, value in fields.items()) + "}"


def encode(fields: Fields) -> bytes:
    return b"".join(value.encode() + b"\0" if isinstance(value, str) else struct.pack("<q", value)
                    for value in fields.values())


def write_ctf(folder: Path, *packets: Sequence[Event], domain: str = "ust",
              cpu: int | None = 0) -> Path:
    """One stream, which loses one event before each packet but the first."""
    events = [event for packet in packets for event in packet]
    classes = {name: payload for _, name, _, payload in events}
    folder.mkdir(parents=True)
    (folder / "metadata").write_text(f"""/* CTF 1.8 */
        trace {{ major = 1; minor = 8; byte_order = le; }};
        env {{ domain = "{domain}"; hostname = "scripted"; }};
        clock {{ name = own; freq = 1000000; offset_s = 1000; absolute = true; }};
        stream {{
            event.header := struct {{ {U64} id; {TIME} timestamp; }};
            event.context := {declare(events[0][2])};
            packet.context := struct {{
                {TIME} timestamp_begin; {TIME} timestamp_end; {U64} content_size;
                {U64} packet_size; {U64} events_discarded;
                {U64} {"unused" if cpu is None else "cpu_id"};
            }};
        }};""" + "".join(f'\nevent {{ id = {i}; name = "{name}"; fields := {declare(payload)}; }};'
                         for i, (name, payload) in enumerate(classes.items())))
    with open(folder / "stream", "wb") as stream:
        for lost, packet in enumerate(packets):
            body = b"".join(struct.pack("<QQ", list(classes).index(name), time_us)
                            + encode(contexts) + encode(payload)
                            for time_us, name, contexts, payload in packet)
            bits = 8 * (48 + len(body))
            context = (packet[0][0], packet[-1][0], bits, bits, lost, cpu or 0)
            stream.write(struct.pack("<6Q", *context) + body)
    return folder
