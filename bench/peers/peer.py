"""What the peers of bench/all share. Each is run as `python SCRIPT TASK ARGUMENT...`.

A task prints one JSON object: its figures, and the time that it spent in `timed()`. So Python's
start, the imports and the conversion of the input to the peer's own format are not counted.
"""

import json
import resource
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Figures = dict[str, float]
spent: Figures = {"cpu_s": 0.0, "wall_s": 0.0}


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


@contextmanager
def timed() -> Iterator[None]:
    wall, cpu = time.perf_counter(), cpu_seconds()
    yield
    spent["cpu_s"] += cpu_seconds() - cpu
    spent["wall_s"] += time.perf_counter() - wall


def main(*tasks: Callable[..., Figures]) -> None:
    named = {task.__name__: task for task in tasks}
    if len(sys.argv) < 2 or sys.argv[1] not in named:
        sys.exit(f"the tasks are {', '.join(named)}")
    figures = named[sys.argv[1]](*sys.argv[2:])
    print(json.dumps({name: float(value) for name, value in (figures | spent).items()}))
