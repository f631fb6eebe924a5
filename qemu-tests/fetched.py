"""Debian packages for the slow tests, unpacked under build/ without being installed."""

import fcntl
import platform
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Callable, List, Sequence

from harness import BUILD

FETCHED = BUILD / "fetched"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
# The suites that have each QEMU. The last of them is preferred.
QEMU_SUITES = {10: ["trixie"], 11: ["trixie", "trixie-backports"]}


def output_of(*command: object, folder: Path = BUILD) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=folder)
    if done.returncode != 0:
        raise RuntimeError(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def own_suite() -> str:
    return platform.freedesktop_os_release()["VERSION_CODENAME"]


def mirror() -> str:
    """Where this machine's apt gets its own release from."""
    query = ["--no-release-info", "--format", "$(REPO_URI)", f"Release: {own_suite()}"]
    return output_of("apt-get", "indextargets", *query, "Component: main").split()[0]


class Apt:
    """An apt with a state of its own, in which nothing is installed. It needs no root."""

    def __init__(self, folder: Path, suites: Sequence[str]) -> None:
        self.archives = folder / "archives"
        for name in ("lists", "archives"):
            (folder / name / "partial").mkdir(parents=True)
        lines = (f"deb [signed-by={KEYRING}] {mirror()} {suite} main\n" for suite in suites)
        (folder / "sources.list").write_text("".join(lines))
        (folder / "status").touch()
        settings = {
            "Dir::Etc::SourceList": folder / "sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State": folder,
            "Dir::State::Status": folder / "status",
            "Dir::Cache": folder,
            "Debug::NoLocking": 1,
        }
        self.options = [f"-o{key}={value}" for key, value in settings.items()]
        self.run("apt-get", "update")

    def run(self, tool: str, *words: str) -> str:
        return output_of(tool, *self.options, *words, folder=self.archives)


def unpacked(name: str, suites: Sequence[str], download: Callable[[Apt], object]) -> Path:
    """The files of the packages that `download` gets. Tests that ask at once share one fetch."""
    root = FETCHED / name
    work = FETCHED / f"{name}.work"
    FETCHED.mkdir(parents=True, exist_ok=True)
    with open(FETCHED / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            shutil.rmtree(work, ignore_errors=True)
            apt = Apt(work, suites)
            download(apt)
            for package in apt.archives.glob("*.deb"):
                output_of("dpkg", "-x", package, work / "root")
            (work / "root").rename(root)
            shutil.rmtree(work)
    return root


def packages(*names: str) -> Path:
    """Packages of this machine's release, without what they depend on."""
    return unpacked("+".join(names), [own_suite()], lambda a: a.run("apt-get", "download", *names))


def current_linux(name: str, metapackage: str) -> Path:
    def download(apt: Apt) -> None:
        depends = apt.run("apt-cache", "depends", metapackage)
        apt.run("apt-get", "download", re.findall(r"Depends: (linux-image-\S+)", depends)[0])

    return unpacked(name, [own_suite()], download)


def linux() -> Path:
    """Debian's Linux: boot/vmlinuz-* and its modules."""
    return current_linux("linux", "linux-image-amd64")


def vmlinux() -> Path:
    """The smallest of Debian's kernels that has its DWARF."""
    root = current_linux("linux-debug", "linux-image-cloud-amd64-dbg")
    return next(root.glob("usr/lib/debug/boot/vmlinux-*"))


def add_modules(folder: Path, names: Sequence[str]) -> None:
    """Modules of that Linux, numbered so that each is loaded after those that it needs."""
    files = {path.stem: path for path in linux().glob("**/*.ko")}
    ordered: List[str] = []

    def add(name: str) -> None:
        needs: str = re.findall(rb"depends=([^\0]*)", files[name].read_bytes())[0].decode()
        for needed in filter(None, needs.split(",")):
            add(needed)
        if name not in ordered:
            ordered.append(name)

    folder.mkdir(parents=True)
    for name in names:
        add(name)
    for number, name in enumerate(ordered):
        shutil.copy(files[name], folder / f"{number:02}-{name}.ko")


def qemu(version: int, target: str = "x86_64") -> Path:
    """A script that runs a newer QEMU, with its own C library and firmware."""
    suites = QEMU_SUITES[version]
    install = ["install", "-y", "--download-only", "--no-install-recommends", "-t", suites[-1]]
    root = unpacked(
        f"qemu-{version}", suites, lambda apt: apt.run("apt-get", *install, "qemu-system-x86")
    )
    libraries = root / "usr/lib/x86_64-linux-gnu"
    command = [
        *("env", f"QEMU_MODULE_DIR={libraries}/qemu", libraries / "ld-linux-x86-64.so.2"),
        *("--library-path", libraries, root / f"usr/bin/qemu-system-{target}"),
        *("-L", root / "usr/share/qemu", "-L", root / "usr/share/seabios"),
    ]
    script = root / f"run-{target}"
    with open(FETCHED / f"qemu-{version}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not script.exists():
            script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
            script.chmod(0o755)
    return script


def initramfs(folder: Path, script: str, *programs: Path) -> Path:
    """BusyBox, and `programs` in /bin with their libraries. It runs `script`, then powers off."""
    root = folder / "initramfs"
    for name in ("bin", "dev", "proc", "sys", "tmp"):
        (root / name).mkdir(parents=True, exist_ok=True)
    for program in (next(packages("busybox-static").glob("**/bin/busybox")), *programs):
        shutil.copy(program, root / "bin")
        needs = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
        for searched, library in re.findall(r"(=>)?\s/(\S+) \(0x", needs):
            # The guest has no ld.so.cache, which may be how this host found the library.
            place = root / ("lib" if searched else Path(library).parent)
            place.mkdir(parents=True, exist_ok=True)
            shutil.copy(f"/{library}", place)
    (root / "init").write_text(
        "#!/bin/busybox sh\n/bin/busybox --install -s /bin\nexport PATH=/bin\n"
        "mount -t proc proc /proc\nmount -t sysfs sys /sys\nmount -t devtmpfs dev /dev\n"
        f"{script}\npoweroff -f\n"
    )
    (root / "init").chmod(0o755)
    output_of("sh", "-c", "find . | cpio -o -H newc >../initramfs.cpio", folder=root)
    return folder / "initramfs.cpio"
