"""How many samples fit through a serial line at 115,200 baud."""

import tempfile
from pathlib import Path
from typing import Tuple

from harness import BAREPERF, info
from measure import at_least, heading, run_once, show
from wiring import Board, Cable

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


def main() -> None:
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


if __name__ == "__main__":
    main()
