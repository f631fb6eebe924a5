"""Runs make, git and other tools as a user at a shell would."""

import os
import subprocess
from pathlib import Path

from harness import ROOT


def run(*command: object, folder: Path = ROOT, status: int = 0, **settings: object) -> str:
    """Its output. It sees `settings`, and nothing of the make that runs the tests."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("MAKE", "MFLAGS"))}
    environment.update({key: str(value) for key, value in settings.items()})
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=1500,
    )
    assert done.returncode == status, f"{command} gave {done.returncode}:\n{done.stdout[-4000:]}"
    return done.stdout
