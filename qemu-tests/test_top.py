"""top, in a pipe and on a real terminal."""

import re
import shlex
import subprocess

import pytest
from harness import BAREPERF, bareperf
from measuring import Vm, wait_for


class Terminal:
    """A shell in a tmux server of its own."""

    def __init__(self, socket):
        self.socket = socket
        self.tmux("new-session", "-d", "-x", 100, "-y", 24, "PS1='ready> ' sh")
        self.shows("ready>")

    def tmux(self, *args):
        command = ["tmux", "-f", "/dev/null", "-S", self.socket, *map(str, args)]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def shows(self, pattern, without=None):
        def matches():
            text = self.screen()
            return not (without and without in text) and re.search(pattern, text, re.S)

        return wait_for(matches, self.screen)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def run(self, *args):
        """Afterwards, the shell says whether the terminal's modes are as they were."""
        command = shlex.join(map(str, [BAREPERF, *args]))
        after = 'echo "status $?"; [ "$was" = "$(stty -g)" ] && echo "modes" "restored"'
        self.press(f"was=$(stty -g); clear; trap : INT; {command}; {after}", "Enter")


@pytest.fixture
def terminal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    terminal = Terminal("./tmux")
    yield terminal
    terminal.tmux("kill-server")


def rows(text):
    """The shares in the last picture, by symbol."""
    last = text.rsplit("Overhead", 1)[1]
    return {row[1]: float(row[0]) for row in re.findall(r"([\d.]+)%.* \[[.k]\] (\S+)", last)}


def test_children_show_with_i_and_not_without(tmp_path):
    with Vm(tmp_path, "--smp", 4) as vm:
        options = ["top", "--target", vm.link, "-p", vm.launch("forker"), "--duration", 0.3]
        alone = bareperf(*options, "-e", "instructions:u", "-d", 100).stdout
        inherited = bareperf(*options, "-e", "instructions:u", "-d", 100, "-i").stdout
    assert "without children" in alone and "with children" in inherited
    assert rows(alone)["parent_work"] > 95 and "child_work" not in alone
    assert rows(inherited)["child_work"] == pytest.approx(75, abs=3)


def test_the_heading_gives_the_rate_the_kernel_share_and_the_loss():
    text = bareperf("top", "--stdio", "-d", 100, "-F", 2000, "--", "split", 300).stdout
    rate, kernel = re.match(r"(\d+) samples/s +kernel: ([\d.]+)% +lost: 0 ", text).groups()
    # The idle moments before and after the program pass at the host's pace.
    assert 1000 < int(rate) < 2200 and float(kernel) < 5
    assert "cycles [modelled]" in text and rows(text)["leaf"] == pytest.approx(80, abs=3)


@pytest.mark.parametrize(
    "options, symbols",
    [(["-E", 1], ["leaf"]), (["-s", "th_c"], ["path_c"]), (["-s", "p*c"], ["path_c"])]
    + [(["-f", 200], ["leaf"])],
)
def test_options_choose_the_rows(options, symbols):
    assert list(rows(bareperf("top", "-d", 100, *options, "--", "split").stdout)) == symbols


def test_a_group_that_cannot_fit_is_refused():
    events = ",".join(["branches"] * 7)
    assert "does not fit" in bareperf("top", "--group", "-e", events, "true", status=2).stderr


def test_the_screen_follows_its_keys_and_survives_a_resize(terminal):
    events = "instructions:u,branches:u"
    terminal.run("top", "--smp", 2, "-i", "-d", 0.2, "-e", events, "--", "forker")
    terminal.shows(r"samples/s.*with children.*child_work.*parent_work.*q quit")
    terminal.press("e")
    terminal.shows(r"event: branches:u \(2 of 2\)")
    terminal.press("/", "parq", "BSpace", "Enter")
    terminal.shows(r"filter: par\n.*parent_work.*q quit", without="child_work")
    terminal.press("/", "Escape")
    terminal.shows("child_work.*q quit")
    terminal.press("s", "s", "s")
    terminal.shows("order: symbol")
    for width, height in (8, 2), (70, 12):
        terminal.tmux("resize-window", "-x", width, "-y", height)
    wait_for(lambda: terminal.screen().splitlines()[11].startswith("q quit"), terminal.screen)
    terminal.press("q")
    terminal.shows("status 0\nmodes restored", without="Overhead")


def test_z_forgets_the_samples(terminal):
    terminal.run("top", "-d", 2, "--", "steady")
    terminal.shows("steady_loop")
    wait_for(lambda: terminal.press("z") or "steady_loop" not in terminal.screen())
    terminal.shows("Overhead")
    terminal.press("C-c")
    terminal.shows("status 130\nmodes restored")


def test_a_crash_restores_the_terminal_and_shows_the_console(terminal):
    terminal.run("top", "-E", 3, "--", "testbench", "panic")
    terminal.shows("kernel panic.*status 3\nmodes restored")


def test_record_shows_progress_and_vm_hands_over_the_keys(terminal):
    terminal.run("record", "--", "steady")
    terminal.shows(r"bareperf: \d+ samples")
    terminal.press("C-c")
    terminal.shows(r"wrote bareperf.data.*status 130")
    terminal.run("vm")
    terminal.shows(r"--target mem:.*\$")
    terminal.press("steady", "Enter")
    terminal.shows(r"\$ steady\n")
    wait_for(lambda: terminal.press("C-c") or "steady: " in terminal.screen(), terminal.screen)
    terminal.press("exit", "Enter")
    terminal.shows("status 0\nmodes restored")
