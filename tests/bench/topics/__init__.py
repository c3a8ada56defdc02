"""One module a topic, each with `def measure(bench: Bench) -> Iterator[Row]`.

A module that sets ON_REQUEST runs only when it is named.
"""
