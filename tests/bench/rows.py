"""One line of the benchmark's table."""
from dataclasses import dataclass

LAYOUT = "  {:<50} {:>12}  {:<32} {:>6}  {:<12} {}"
HEADING = LAYOUT.format("measure", "qprof", "peer", "ratio", "target", "")


@dataclass
class Row:
    measure: str
    value: str
    peer: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None

    @property
    def verdict(self) -> str:
        return {None: "", True: "met", False: "MISSED"}[self.met]

    def __str__(self) -> str:
        columns = (self.measure, self.value, self.peer, self.ratio, self.target, self.verdict)
        return LAYOUT.format(*columns).rstrip()


def amount(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def versus(
    measure: str, ours: float, peer: str, theirs: float, unit: str, at_most: float | None = None
) -> Row:
    """The ratio is always qprof's cost over the peer's, so lower is better."""
    row = Row(measure, amount(ours, unit), f"{peer} {amount(theirs, unit)}", f"{ours / theirs:.2f}")
    if at_most is not None:
        row.target, row.met = f"<= {at_most:.2f}", ours / theirs <= at_most
    return row


def within(measure: str, value: float, unit: str, at_most: float) -> Row:
    return Row(measure, amount(value, unit), target=f"<= {at_most:g} {unit}", met=value <= at_most)


def exactly(measure: str, value: int, expected: int) -> Row:
    return Row(measure, f"{value:,}", target=f"{expected:,}", met=value == expected)
