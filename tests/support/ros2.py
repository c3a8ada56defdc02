"""The program that stands in for ROS 2, and what every recording of it must show."""
from pathlib import Path

from .layout import ROOT
from .programs import build_program
from .qprof import Qprof
from .why import why

ON_SCAN = "Planner::on_scan(Scan const&) [/robot/planner topic /scan]"
ON_TIMER = "Lidar::on_timer() [/robot/lidar timer 5ms]"
ON_RESET = "Planner::on_reset() [/robot/planner service /reset]"
CALLBACKS = {ON_SCAN: (20, 0), ON_TIMER: (20, 0), ON_RESET: (1, 0)}


def robot(instrument: bool = False) -> Path:
    return build_program("ros2_nodes.c", f"-I{ROOT}", "-llttng-ust", "-ldl",
                         instrument=instrument, name="robot")


def check_blame(qprof: Qprof, trace: Path) -> None:
    """The planner's slowest callback waited while the lidar's slept."""
    answer = why(qprof, trace, "on_scan")
    top = answer["causes"][0]
    assert (top["kind"], top["stack"]) == ("timer", [ON_TIMER])
