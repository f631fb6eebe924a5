"""Timing and reporting, shared by the benchmarks."""

import os
import subprocess
import time
from typing import List, NamedTuple, Optional, Sequence


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def run_once(command: Sequence[object], status: int = 0) -> Cost:
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    child = subprocess.Popen(list(map(str, command)), stdin=quiet, stdout=quiet, stderr=quiet)
    _, wait_status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(wait_status)
    if child.returncode != status:
        raise RuntimeError(f"{command} gave {child.returncode}, not {status}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def run_within(seconds: float, command: Sequence[object]) -> Optional[Cost]:
    """None if it had to be stopped."""
    start = time.perf_counter()
    try:
        return run_once(["timeout", "-s", "KILL", seconds, *command])
    except RuntimeError:
        if time.perf_counter() - start < seconds:
            raise
        return None


def best_of(rounds: int, *commands: Sequence[object]) -> List[Cost]:
    """Each command's fastest run. They take turns, so that noise falls on all alike."""
    runs = [[run_once(command) for command in commands] for _ in range(rounds)]
    return [min(costs) for costs in zip(*runs)]


def megabytes(*command: object) -> float:
    """By GNU time: the peak of a child of this script is never less than the script's own."""
    timed = ["/usr/bin/time", "-f", "%M", *map(str, command)]
    done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return int(done.stderr.split()[-1]) / 1024


def heading(title: str) -> None:
    print(f"\n{title}", flush=True)


def show(name: str, value: float, unit: str, note: str = "") -> None:
    print(f"  {name:<52} {value:>10.2f} {unit:<13} {note}".rstrip(), flush=True)


def at_most(name: str, value: float, unit: str, target: float) -> None:
    show(name, value, unit, f"at most {target:g}: {'met' if value <= target else 'MISSED'}")


def at_least(name: str, value: float, unit: str, target: float) -> None:
    show(name, value, unit, f"at least {target:g}: {'met' if value >= target else 'MISSED'}")
