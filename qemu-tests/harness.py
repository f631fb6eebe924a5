"""Runs the built bareperf command, for tests and benchmarks."""

import json
import subprocess
from pathlib import Path
from typing import Any, Dict, Optional

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
LIBDIR = BUILD / "lib" / "bareperf"
BAREPERF = BUILD / "bin" / "bareperf"
# Other people's recordings and dumps. Tests that read them skip where the folder is absent.
PUBLIC_DATA = ROOT.parent / "shared" / "data"


def bareperf(
    *args: object, status: Optional[int] = 0, **options: Any
) -> "subprocess.CompletedProcess[str]":
    """Runs the command, and fails unless it exits with `status` (None accepts any)."""
    command = [str(BAREPERF), *map(str, args)]
    options.setdefault("timeout", 300)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", **options)
    if status is not None and done.returncode != status:
        raise AssertionError(f"{command} gave {done.returncode}, not {status}:\n{done.stderr}")
    return done


def compile_program(folder: Path, name: str, source: str, *flags: str) -> Path:
    """Builds C source text into a program for the reference kernel."""
    (folder / f"{name}.c").write_text(source)
    bareperf("cc", "-O2", "-g", *flags, folder / f"{name}.c", "-o", folder / name)
    return folder / name


def info(recording: Path) -> Dict[str, Any]:
    return dict(json.loads(bareperf("info", "--json", recording).stdout))


def folded(recording: Path, *args: object) -> Dict[str, int]:
    """Samples by call path, as `comm;outer;...;leaf`."""
    text = bareperf("export", "--format", "folded", *args, recording).stdout
    rows = (line.rsplit(" ", 1) for line in text.splitlines())
    return {path: int(samples) for path, samples in rows}
