"""The call paths of the scenarios in awkward_fibers.c, which hold on every CPU."""

FIBER_PATHS = {
    "migration": {
        "migration": (1, 0), "host": (11, 0), "travel": (1, 0), "travel/wait_once": (10, 0),
        "travel/wait_once/yield": (10, 0), "travel/wait_once/work": (10, 0)},
    "resumed_twice": {
        "resumed_twice": (1, 0), "repeat": (1, 0), "repeat/work": (3, 0), "repeat/go_back": (0, 2)},
    "many_arguments": {"many_arguments": (1, 0), "add_up": (1, 0)},
    "long_jumps": {
        "long_jumps": (1, 0), "long_jumps/jump_across": (10, 0),
        "jumper": (0, 1), "jumper/jump_across": (10, 0)},
    "by_hand": {
        "by_hand": (1, 0), "by_hand/hand_over": (10, 0),
        "napper": (0, 1), "napper/hand_over": (8, 1),
        "roomy": (0, 1), "roomy/large_frame": (9, 1), "roomy/large_frame/hand_over": (9, 1)},
    "requests_by_hand": {
        "requests_by_hand": (1, 0), "requests_by_hand/start_one": (100, 0),
        "one_shot": (0, 100), "one_shot/work": (100, 0)},
}
