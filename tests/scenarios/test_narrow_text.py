"""Help, the recipe and tables in a narrow terminal."""
import re

import pytest

from support import build_program
from support.ctf import write_ctf

NODES = {
    "lidar": "std::_Bind<void (robot::Lidar::*(robot::Lidar*))()>",
    "left_camera": "Camera::Camera(int)::{lambda()#1}",
    "right_camera": "Camera::Camera(int)::{lambda()#1}",
}


def event(time_us, name, /, **payload):
    return time_us, name, {"vpid": 7, "vtid": 7}, payload


def widest(text):
    return max(map(len, text.splitlines()))


@pytest.fixture(scope="module")
def robot(module_qprof):
    script = []
    for number, (node, symbol) in enumerate(NODES.items(), 1):
        for name, payload in (
            ("rcl_node_init", {"node_handle": number, "node_name": node, "namespace": "/robot"}),
            ("rcl_timer_init", {"timer_handle": number, "period": 5000000}),
            ("rclcpp_timer_callback_added", {"timer_handle": number, "callback": number}),
            ("rclcpp_callback_register", {"callback": number, "symbol": symbol}),
            ("rclcpp_timer_link_node", {"timer_handle": number, "node_handle": number}),
            ("callback_start", {"callback": number}),
            ("rclcpp_executor_wait_for_work", {"note": "long " * 30}),
            ("callback_end", {"callback": number}),
        ):
            script.append(event(len(script) + 1, f"ros2:{name}", **payload))
    return write_ctf(module_qprof.folder / "robot", script)


@pytest.mark.parametrize("columns", [40, 80])
def test_help_fits(qprof, columns):
    commands = re.findall(r"^  ([a-z]+)  ", qprof.run("--help").stdout, re.M)
    assert "record" in commands
    for words in ([], *([command] for command in commands)):
        text = qprof.run(*words, "--help", env={"COLUMNS": columns}).stdout
        assert widest(text) <= columns, text
        whole = qprof.run(*words, "--help", env={"COLUMNS": 500}).stdout
        assert "".join(text.split()) == "".join(whole.split())


def test_a_folded_recipe_runs_the_same_commands(qprof):
    def commands(columns):
        text = qprof.run("recipe", "-o", "it's a, \\ é " * 9, env={"COLUMNS": columns}).stdout
        assert widest(text) <= columns
        return qprof.execute("sh", "-ec", "lttng() { printf '<%s>' \"$@\"; }\n" + text).stdout

    whole = commands(5000)
    assert "<--output=it's a, \\ é it's" in whole
    assert all(commands(columns) == whole for columns in (80, *range(24, 34)))


@pytest.mark.parametrize("columns", [44, 60])
def test_the_bars_of_jitter_keep_their_scale(qprof, columns):
    script = [event(1000 * cycle + offset + 30 * (cycle == 20), f"app:{edge}")
              for cycle in range(1, 41) for offset, edge in ((0, "begin"), (100, "end"))]
    text = qprof.run("periods", "--span", "cycle=app:begin,app:end", "--function", "cycle",
                     write_ctf(qprof.folder / "loop", script), env={"COLUMNS": columns}).stdout
    bars = [line for line in text.splitlines() if "#" in line]
    assert widest("\n".join(bars)) == columns and not any("…" in bar for bar in bars)


@pytest.mark.parametrize("columns", [36, 60, 80])
def test_a_callback_keeps_its_node_and_trigger(qprof, robot, columns):
    text = qprof.run("report", robot, env={"COLUMNS": columns}).stdout
    assert widest(text) <= columns
    for node in NODES:
        assert text.count(f"[/robot/{node} timer 5ms]") == text.count("Function")
    assert "Lidar::{method}" in text and "_Bind" not in text
    assert "Unknown" in text and not re.search("Running|Ready|Blocked", text)


def test_a_callback_goes_by_its_class(qprof, robot):
    for name, node in (("Lidar", "lidar"), ("robot::Lidar::{method}", "lidar"),
                       ("Lidar::{method} [/robot/lidar timer 5ms]", "lidar"),
                       ("Camera /robot/left_camera", "left_camera")):
        answer = qprof.json("calls", robot, "--function", name)
        assert answer["function"] == f"{NODES[node]} [/robot/{node} timer 5ms]"
    assert "names 2 functions" in qprof.run("why", robot, "-f", "Camera", status=1).stderr


def test_a_marks_fields_are_cut_before_its_name(qprof, robot):
    text = qprof.run("report", robot, "--trace", env={"COLUMNS": 80}).stdout
    assert widest(text) <= 80
    assert len(re.findall(r"ros2:rclcpp_executor_wait_for_work .*….*\(mark\)$", text, re.M)) == 3


def test_names_that_would_read_alike_are_not_cut(qprof):
    names = [f"{'request ' * 5}{kind}{' of a customer' * 3}" for kind in ("read", "write")]
    trace = write_ctf(qprof.folder / "t", [event(1, "app:begin"), event(2, "app:end")])
    spans = [word for name in names for word in ("--span", f"{name}=app:begin,app:end")]
    text = qprof.run("report", trace, *spans, env={"COLUMNS": 50}).stdout
    assert widest(text) <= 50 and all(name in " ".join(text.split()) for name in names)


def test_top_keeps_unknown_before_empty_states(qprof):
    text = qprof.run("top", "--batch", "--scheduler", "none", "--", build_program("spellings.cc"),
                     env={"COLUMNS": 44}).stdout
    titles = [line for line in text.splitlines() if line.endswith(" Function")]
    assert "Unknown" in titles[-1] and not re.search("Running|Ready|Blocked", titles[-1])


def test_a_cause_is_folded_and_not_cut(qprof, robot):
    for command in ("calls", "why"):
        text = qprof.run(command, robot, "-f", "Lidar", env={"COLUMNS": 50}).stdout
        assert widest(text) <= 50 and "…" not in text


def test_the_list_of_processes_fits(qprof):
    process = qprof.spawn(build_program("instances.cc", "-O1", "-ldl", sites=True), "wait " * 30)
    assert process.stdout.readline() == "ready\n"
    text = qprof.run("ps", env={"COLUMNS": 60}).stdout
    assert widest(text) <= 60 and re.search(rf"^ *{process.pid} .*\.\.\.$", text, re.M)


def test_the_doctor_fits(qprof):
    text = qprof.run("doctor", env={"COLUMNS": 60}).stdout
    assert "will use" in text and widest(text) <= 60
