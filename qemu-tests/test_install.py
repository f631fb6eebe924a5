"""make install, make uninstall and make deb; the man pages and bash completion."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import fetched
import pytest
from harness import BAREPERF, BUILD, ROOT, bareperf
from installing import run

COMMANDS = sorted(path.stem for path in (ROOT / "host/commands").glob("*.c"))
NOBODY = 65534
# What a new user does first, in an empty folder.
FIRST_USE = r"""
set -e
cat >a.c <<'END'
__attribute__((noinline)) void spin(void) { for (volatile int i = 0; i < 1000000; i++); }
int main(void) { spin(); }
END
bareperf cc -O2 -g a.c -o a
bareperf record -g -- ./a
bareperf report --no-children -g none | grep -E '(9[0-9]|100)\.[0-9]+%.* spin'
bareperf check --baseline a.baseline --update -- ./a
bareperf check --baseline a.baseline --limit instructions=0% -- ./a
"""


def files_under(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir())


def test_a_moved_tree_works_for_another_user():
    # The tests' own folder may lie where that user cannot go.
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        top.chmod(0o755)
        run("sh", "-c", 'umask 077; make install DESTDIR="$1" PREFIX=/opt/x', "sh", top / "it's")
        moved = (top / "it's/opt/x").rename(top / "moved, here")
        (top / "work").mkdir()
        (top / "work").chmod(0o777)
        other = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        user = other if os.getuid() == 0 else []
        settings = {"PATH": f"{moved}/bin:/usr/bin:/bin", "HOME": "/nonexistent", "TMPDIR": "."}
        run(*user, "sh", "-c", FIRST_USE, folder=top / "work", **settings)
        assert (top / "work/bareperf.data").stat().st_uid != 0
        assert all(path.resolve().is_relative_to(moved) for path in moved.rglob("*"))


def test_uninstall_removes_all_of_ours_and_nothing_else(tmp_path):
    (tmp_path / "bin").mkdir(mode=0o750)
    (tmp_path / "bin/other").touch()
    (tmp_path / "lib/bareperf").mkdir(parents=True)
    (tmp_path / "lib/bareperf/of-an-older-version").touch()
    run("make", "install", f"PREFIX={tmp_path}")
    installed = files_under(tmp_path)
    assert "lib/bareperf/of-an-older-version" not in installed
    assert {f"share/man/man1/bareperf-{name}.1" for name in COMMANDS} < set(installed)
    assert (tmp_path / "bin").stat().st_mode & 0o777 == 0o750
    run("make", "uninstall", f"PREFIX={tmp_path}")
    assert files_under(tmp_path) == ["bin/other"]


@pytest.mark.parametrize("package, mode", [("bareperf", "-m64"), ("bareperf-i386", "-m32")])
def test_pkg_config_finds_the_library_of_a_moved_tree(tmp_path, package, mode):
    run("make", "install", f"PREFIX={tmp_path}/first")
    moved = (tmp_path / "first").rename(tmp_path / "second")
    query = ["pkg-config", "--cflags", "--libs", package]
    flags = shlex.split(run(*query, PKG_CONFIG_PATH=moved / "lib/pkgconfig"))
    (tmp_path / "port.c").write_text("#include <bareperf.h>\nvoid *use = bp_cpu_init;\n")
    run("gcc", mode, "-ffreestanding", "-nostdlib", "-r", "port.c", *flags, folder=tmp_path)
    assert " T bp_cpu_init" in run("nm", tmp_path / "a.out")


def test_the_package_has_its_dependencies_rule_and_notices(tmp_path):
    package = tmp_path / "bareperf.deb"
    run("make", "deb", f"DEB={package}")
    depends = re.findall(r"(?:^|, )(\S+?)(?=[ ,\n])", run("dpkg-deb", "-f", package, "Depends"))
    assert {"qemu-system-x86", "gcc", "libc6", "libusb-1.0-0", "libpfm4"} < set(depends)
    version = run("dpkg-deb", "-f", package, "Version")
    assert bareperf("--version").stdout == f"bareperf {version}"
    assert f"## {version}" in (ROOT / "docs/changelog.md").read_text()
    listing = run("dpkg-deb", "-c", package)
    for name in ("rules.d/70-bareperf.rules", "bareperf/copyright", "doc/bareperf/COPYING.NEWLIB"):
        assert name in listing
    assert all(line.split()[1] == "root/root" for line in listing.splitlines())


def options_in_help(command):
    return set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", bareperf(command, "--help").stdout, re.M))


def page(name):
    text = run("groff", "-man", "-ww", "-Tutf8", "-P-cbu", BUILD / f"share/man/man1/{name}.1")
    assert "warning:" not in text
    return text


def test_each_man_page_has_every_option_of_the_help():
    overview = page("bareperf")
    for command in COMMANDS:
        assert f"bareperf-{command}(1)" in overview
        assert options_in_help(command) <= set(re.findall(r"--[\w-]+", page(f"bareperf-{command}")))


def completions(*words):
    script = (
        f'source "{BUILD}/share/bash-completion/completions/bareperf"; COMP_WORDS=("$@"); '
        'COMP_CWORD=$(($# - 1)); _bareperf; echo "${COMPREPLY[@]}"'
    )
    return set(run("bash", "-uc", script, "bash", BAREPERF, *words).split())


@pytest.mark.parametrize(
    "words, expected",
    [
        (["re"], {"record", "report"}),
        (["stat", "--per-c"], {"--per-cpu"}),
        (["stat", "--accel", ""], {"tcg", "kvm"}),
        (["stat", "-e", "cycles,instr"], {"cycles,instructions"}),
        (["stat", "--cpu-model", "skyl"], {"skylake"}),
        (["stat", "--", "pingp"], {"pingpong"}),
        (["stat", "--", "pingpong", "--per-c"], set()),
        (["stat", "-o", "--per-c"], set()),
    ],
)
def test_bash_completes(words, expected):
    assert completions(*words) == expected


def test_bash_completes_every_option_of_the_help():
    for command in COMMANDS:
        assert completions(command, "--") == options_in_help(command) | {"--help"}


def can_make_a_tree():
    probe = ["unshare", "--mount", "true"] if os.getuid() == 0 else ["unshare", "-rm", "true"]
    return subprocess.run(probe, capture_output=True).returncode == 0


def build_in_a_clone(folder):
    """Leaves bareperf.deb and stage.tar in the folder, and no checkout."""
    clone = folder / "clone"
    run("git", "clone", "-q", ROOT.as_uri(), clone)
    run("make", "install", f"DESTDIR={folder}/stage", folder=clone)
    run("make", "deb", folder=clone)
    next(clone.glob("build/*.deb")).rename(folder / "bareperf.deb")
    shutil.rmtree(clone)
    run("tar", "-cf", "stage.tar", "-C", "stage/usr/local", ".", folder=folder)


@pytest.mark.slow
def test_the_package_and_an_install_from_a_deleted_clone_work_in_a_minimal_debian(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("the source is not in a git repository")
    if not can_make_a_tree():
        pytest.skip("this system allows no mount namespace, which a fresh tree needs")
    build_in_a_clone(tmp_path)
    (tmp_path / "first-use").write_text(FIRST_USE)
    inside = 'chroot "$1" env -u TMPDIR HOME=/nonexistent PATH=/usr/local/bin:/usr/sbin:/usr/bin'
    first_use = (
        f"{inside} setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups "
        "sh -c 'cd $(mktemp -d) && sh /first-use'"
    )
    hooks = [
        "upload bareperf.deb /bareperf.deb",
        "upload first-use /first-use",
        f"{inside} apt-get install -qy --no-install-recommends /bareperf.deb",
        first_use,
        # What the package depends on stays.
        f'{inside} dpkg --purge bareperf && test ! -e "$1/usr/lib/bareperf"',
        "tar-in stage.tar /usr/local",
        first_use,
    ]
    output = run(
        *("mmdebstrap", "--variant=apt", "--format=null", f"--keyring={fetched.KEYRING}"),
        *(f"--customize-hook={hook}" for hook in hooks),
        *(fetched.own_suite(), "-", f"deb {fetched.mirror()} {fetched.own_suite()} main"),
        folder=tmp_path,
    )
    assert output.count("1 passed.") == 2
