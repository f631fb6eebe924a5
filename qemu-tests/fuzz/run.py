"""run.py HARNESS [SECONDS]: fuzzes for so much CPU time, or else tries a fixed list of inputs.

The harness runs in HARNESS.run/, where its log and any finding are left. To see a finding again,
run the harness there with that file as its argument.
"""

import math
import os
import re
import resource
import shutil
import subprocess
import sys
from pathlib import Path

# The longest input, and how many the short run tries.
DEFAULT_EFFORT = (4096, 20000)
EFFORT = {
    "agent": (4096, 5000),
    "blocks": (8192, 5000),
    "boot": (4096, 5000),
    "events": (256, 1500),
    "link_host": (256, 5000),
    "log": (16384, 3000),
    "memory": (32768, 1000),
    "model": (4096, 5000),
    "perfdata": (16384, 3000),
    "qemu": (512, 20000),
    "recording": (16384, 3000),
    "symbols": (16384, 5000),
}
# No small input may take much memory or time. ASan's own share is some 300 MB.
CAPS = ["-malloc_limit_mb=128", "-rss_limit_mb=1024", "-timeout=20"]
# Each round first runs the whole corpus again.
LEAST_ROUND_SECONDS = 10
QUIET = ["-close_fd_mask=3", "-print_final_stats=1", "-reload=0"]
ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "HOME": "/nonexistent",
    "G_SLICE": "always-malloc",
    "ASAN_OPTIONS": "quarantine_size_mb=64",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


def arguments(harness, seconds):
    longest, runs = EFFORT.get(harness.name, DEFAULT_EFFORT)
    seeds = sorted(path.name for path in (harness.parent / "seeds" / harness.name).glob("*"))
    words = [*CAPS, *QUIET, f"-max_len={longest}"]
    if seeds:
        words.append("-seed_inputs=" + ",".join(f"../seeds/{harness.name}/{s}" for s in seeds))
    if not seconds:
        # What libFuzzer learns from comparisons depends on addresses, and so would not repeat.
        return [*words, "-seed=1", f"-runs={runs}", "-use_cmp=0", "-use_memmem=0"]
    corpus = harness.with_suffix(".corpus")
    corpus.mkdir(exist_ok=True)
    return [*words, f"-max_total_time={seconds}", corpus]


def fuzz(harness, seconds):
    """Returns how many inputs were tried, and how many edges they reached."""
    folder = harness.with_suffix(".run")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    # The sanitizers cannot run where address randomisation is as wide as newer kernels make it.
    command = ["setarch", "-R", f"../{harness.name}", *arguments(harness, seconds)]
    with (folder / "log").open("w") as log:
        done = subprocess.run(
            command, cwd=folder, env=ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
    log = (folder / "log").read_text(errors="replace")
    if done.returncode != 0:
        sys.exit("\n".join(log.splitlines()[-80:]) + f"\n{harness.name} FAILED: see {folder}")
    inputs, edges = re.findall(r"#(\d+)\s+DONE\s+cov: (\d+)", log)[-1]
    return int(inputs), int(edges)


def cpu_seconds():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main(harness, seconds=0):
    harness, seconds = Path(harness).resolve(), int(seconds)
    inputs, edges = fuzz(harness, seconds)
    # libFuzzer goes by the wall clock, and a busy machine gives it only a share of that.
    while cpu_seconds() < seconds:
        more, edges = fuzz(harness, math.ceil(seconds - cpu_seconds()) + LEAST_ROUND_SECONDS)
        inputs += more
    print(
        f"{harness.name}: {inputs} inputs, {edges} edges, {cpu_seconds():.0f} s of CPU, no finding"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
