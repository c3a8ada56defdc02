"""Compares rivals on a noisy machine.

They all run at once, held to one CPU, and take turns of a few milliseconds (programs/turns.h). A
noisy spell lasts longer than that, so it hits the turns of one round alike. Each figure is the
median of the rounds' own ratios or differences.
"""
import os
import random
import statistics
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field

from support.processes import finish

from .harness import Bench, Run

# These fill the caches, and let the overhead budget make its first drops.
WARMING_ROUNDS = 3


@dataclass
class Rival:
    program: object
    size: object
    tool: Sequence[object] = ()  # what runs the program, on any CPU
    env: dict[str, object] = field(default_factory=dict)


@dataclass
class Turns:
    ns: dict[str, list[float]]

    def ms(self, name: str) -> float:
        return statistics.median(self.ns[name]) / 1e6

    def ratio(self, name: str, peer: str) -> float:
        pairs = zip(self.ns[name], self.ns[peer], strict=True)
        return statistics.median(ours / theirs for ours, theirs in pairs)


def start(bench: Bench, rival: Rival) -> subprocess.Popen[str]:
    env: dict[str, object] = {"TURNS_CPU": max(os.sched_getaffinity(0)), **rival.env}
    return bench.qprof.spawn(*rival.tool, rival.program, rival.size, env=env)


def take_turn(process: subprocess.Popen[str]) -> float:
    assert process.stdin and process.stdout
    print(file=process.stdin, flush=True)
    line = process.stdout.readline()
    assert line, finish(process, status=None).stderr
    return Run(0, line).work_ns


def take_turns(bench: Bench, rounds: int, launches: int = 1, **rivals: Rival) -> Turns:
    """Each launch has `rounds` that count. It has addresses of its own, which may be lucky."""
    turns = Turns({name: [] for name in rivals})
    for _ in range(launches):
        processes = {name: start(bench, rival) for name, rival in rivals.items()}
        for process in processes.values():
            for _ in range(WARMING_ROUNDS):
                take_turn(process)
        for _ in range(rounds):
            for name in random.sample(list(rivals), len(rivals)):
                turns.ns[name].append(take_turn(processes[name]))
        for process in processes.values():
            finish(process)
    return turns
