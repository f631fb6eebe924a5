"""Each command over each link, the samples that fit through a serial line, and a large dump."""

import tempfile
from pathlib import Path
from typing import Dict, List, Tuple

from harness import BAREPERF, bareperf, info
from measure import at_least, best_of, heading, run_once, show
from wiring import Board, Cable, board_behind

BAUD = 115200
PERF_SAMPLE_BYTES = 32  # a header, an address, a task and a time: 8 bytes each


def throughput(options: str, damage_one_in: int = 0) -> Tuple[float, float]:
    """Samples a second of the whole command, when they come faster than they go; bytes for each."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "data"
        with Board(pmu=True) as board, Cable(board.uart, BAUD, damage_one_in) as cable:
            record = [BAREPERF, "record", "--target", f"serial:{cable.device}", "-o", output]
            seconds = run_once([*record, "-e", "instructions", *options.split()]).seconds
        samples = info(output)["samples"]
    return samples / seconds, cable.to_host.carried / samples


def serial_line() -> None:
    heading("A serial link, paced at 115,200 baud")
    rate, size = throughput("-c 40009 -- split 600")
    at_least("flat samples of a few loops", rate, "a second", 1200)
    show("  on the line, with frames and polling", size, "bytes each")
    rate, size = throughput("-c 20011 -- syscalls 1000000")
    at_least("flat samples that keep changing mode", rate, "a second", 1200)
    show("  on the line, with frames and polling", size, "bytes each")
    show("perf.data's records, by arithmetic", BAUD / 10 / PERF_SAMPLE_BYTES, "a second")
    rate, _ = throughput("-c 40009 -- split 400", damage_one_in=1000)
    show("the loops, with 1 byte in 1,000 damaged", rate, "a second")
    rate, _ = throughput("-g -c 200003 -- split 400")
    show("the loops, with call chains", rate, "a second")


def commands(kind: str, data: Path) -> None:
    with board_behind(kind) as link:
        target = ["--target", link]
        small: Dict[str, List[object]] = {
            "probe": ["probe", *target],
            "stat of a short program": ["stat", *target, "--", "split", 1],
            "record of it": ["record", *target, "-o", data, "--", "split", 1],
            "pull of that": ["pull", *target, "-o", data],
        }
        costs = best_of(3, *([BAREPERF, *words] for words in small.values()))
        for name, cost in zip(small, costs):
            show(f"{kind}: {name}", cost.seconds, "s")
        if kind != "serial":
            bareperf(
                "record", *target, "-o", data, "-e", "instructions", "-c", 2003, "--", "split", 100
            )
            seconds = run_once([BAREPERF, *small["pull of that"]]).seconds
            show(f"{kind}: pull of a full run", info(data)["samples"] / seconds, "samples/s")


def large_dump(folder: Path) -> None:
    heading("pull of an 8 GiB dump from dump-guest-memory, in the page cache")
    dump, data = folder / "dump", folder / "data"
    with Board(pmu=True, memory="8G") as board:
        bareperf("record", "--target", f"mem:{board.memory}", "-o", data, "--", "split", 100)
        board.order(f"dump-guest-memory {dump}")
    pull, read = best_of(3, [BAREPERF, "pull", dump, "-o", data], ["cat", dump])
    show("pull", pull.seconds, "s", f"{info(data)['samples']} samples")
    show("cat, which only reads it", read.seconds, "s")
    show("pull's speed", read.seconds / pull.seconds, "times cat's")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        heading("Commands over each link; serial at 115,200 baud")
        for kind in "mem", "unix", "tcp", "serial":
            commands(kind, Path(folder) / "data")
        serial_line()
        large_dump(Path(folder))


if __name__ == "__main__":
    main()
