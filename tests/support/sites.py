"""Reads the patchable sites that a binary lists."""
import re
import struct
from pathlib import Path

from .processes import run

ENTRY = 0
LAYOUTS = {"qprof_sites": ("<iiB3x", 4), "xray_instr_map": ("<qqB15x", 8)}


def function_names(binary: Path) -> dict[int, str]:
    """By address, without their parameters or what a compiler adds to the name of a copy."""
    rows = re.findall(r"^(\w+) [tTW] (?:int )?(\w+)", run("nm", "-C", binary).stdout, re.M)
    return {int(address, 16): name for address, name in rows}


def functions_with_sites(binary: Path) -> list[str]:
    """In order of name, and once for each entry that is listed. XRay may list only exits."""
    names, content, found = function_names(binary), binary.read_bytes(), []
    sections = run("readelf", "-SW", binary).stdout
    for name, *numbers in re.findall(r"(\w+) +PROGBITS +(\w+) (\w+) (\w+)", sections):
        if name not in LAYOUTS:
            continue
        layout, function_field = LAYOUTS[name]
        address, offset, size = (int(number, 16) for number in numbers)
        functions = []
        for at in range(0, size, struct.calcsize(layout)):
            _, function, kind = struct.unpack_from(layout, content, offset + at)
            function += address + at + function_field
            if function not in functions if name == "xray_instr_map" else kind == ENTRY:
                functions.append(function)
        found += [names[function] for function in functions]
    return sorted(found)
