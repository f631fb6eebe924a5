"""What the tests of stat, record, top and pull share."""

import csv
import json
import math
import os
import re
import subprocess
import time
from pathlib import Path

import pytest
from harness import BAREPERF, bareperf

PATIENCE = 120  # seconds; only a failing test waits so long

needs_kvm = pytest.mark.skipif(not os.access("/dev/kvm", os.R_OK | os.W_OK), reason="no /dev/kvm")


def columns(text):
    """The rows of `stat -x,`."""
    return list(csv.reader(text.splitlines()))


def stat_rows(*args, **options):
    return columns(bareperf("stat", "-x,", *args, **options).stderr)


def counts(*args, **options):
    """Each event's count, by its name."""
    return {row[2]: float(row[0]) for row in stat_rows(*args, **options)}


def share(stacks, text):
    """The percentage of folded samples whose path matches `text`."""
    return (
        100 * sum(n for path, n in stacks.items() if re.search(text, path)) / sum(stacks.values())
    )


def chance_margin(percent, samples):
    """Five standard deviations of a share, in points, where the host's pace picks the samples."""
    assert samples > 100
    return 5 * math.sqrt(percent * (100 - percent) / samples)


def wait_for(condition, describe=lambda: ""):
    """Returns the first true result of `condition`."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited in vain\n{describe()}"
        time.sleep(0.05)
    return result


def wait_for_samples(recording):
    def has_samples():
        done = bareperf("info", "--json", recording, status=None)
        return done.returncode == 0 and json.loads(done.stdout)["samples"] > 0

    wait_for(has_samples)


def start(*args, **options):
    """Runs the command in the background."""
    for stream in "stdout", "stderr":
        options.setdefault(stream, subprocess.PIPE)
    options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.Popen([BAREPERF, *map(str, args)], text=True, **options)


def children(process):
    path = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    return [int(pid) for pid in path.read_text().split()]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Vm:
    """`bareperf vm`, with its shell to type at. Use it in a `with`."""

    def __init__(self, folder, *args):
        self.log = folder / "console"
        with self.log.open("w") as log:
            self.process = start("vm", *args, stdin=subprocess.PIPE, stdout=log, stderr=log)
        self.seen = 0

    def __enter__(self):
        try:
            self.link = self.expect(r"--target (mem:\S+)\n")[1]
            self.expect(r"\$ ")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def expect(self, pattern):
        match = wait_for(
            lambda: re.compile(pattern).search(self.log.read_text(), self.seen), self.log.read_text
        )
        self.seen = match.end()
        return match

    def type(self, line):
        """Returns what the shell printed before its next prompt."""
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()
        return self.expect(r"(?s)(.*?)\$ ")[1]

    def launch(self, command):
        """Starts a workload in the background, and returns its pid."""
        return int(re.search(r"\[(\d+)\]", self.type(command + " &"))[1])

    def threads(self, pid):
        """The name of each thread of a process, by its id."""
        rows = (line.split() for line in self.type("ps").splitlines())
        return {int(row[1]): row[-1] for row in rows if row[:1] == [str(pid)]}
