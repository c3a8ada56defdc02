"""Duktape, from the source that Debian's duktape-dev ships: a real program to profile."""
from pathlib import Path

from .needs import need
from .programs import build_program

SOURCE = Path("/usr/share/duktape/duktape.c")
COUNTER = ("call_counter.c", "-Wl,--wrap=__cyg_profile_func_enter")


def build_duktape(counted: bool = False) -> Path:
    """Its argument is the script. If `counted`, it also prints what parse_counts() reads."""
    need(SOURCE.exists(), "Debian's duktape-dev")
    engine = build_program(SOURCE, "-c", name="duktape.o")
    return build_program("duktape_shell.c", f"-I{SOURCE.parent}", engine, "-lm", *COUNTER * counted)


def quiet_script(rounds: int) -> str:
    """Strings, objects, JSON, regular expressions and recursion; it throws nothing."""
    return """
        function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        var sum = 0;
        for (var i = 0; i < %d; i++) {
            var copy = JSON.parse(JSON.stringify({ name: "item " + i, list: [i, fib(5)] }));
            sum += copy.name.replace(/[0-9]+/, "").length + copy.list[1];
        }
        sum;
    """ % rounds


def parse_counts(output: str) -> dict[int, int]:
    """The calls that tests/programs/call_counter.c saw, by each function's offset."""
    rows = [line.split() for line in output.splitlines() if line.startswith("count ")]
    return {int(offset, 16): int(calls) for _, offset, calls in rows}
