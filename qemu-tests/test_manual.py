"""The manual is true: its examples run as they stand, and all that it names exists."""

import re
import shlex
import shutil

import pytest
from harness import BAREPERF, BUILD, LIBDIR, ROOT, bareperf
from installing import run
from manual import PAGES, anchors, examples, links, spans

PATH = f"{BAREPERF.parent}:/usr/bin:/bin"
# Such examples are only parsed: they need a second machine or terminal, or Linux's files.
CANNOT_RUN = re.compile(
    r"--target (?!log:)|^bareperf vm( --smp|.*agent)|bzImage|(report|export)( --mem)? perf\.data"
)
OPTIONS_OF_OTHER_TOOLS = {"--gc-sections"}
NO_COMMANDS = {"bareperf control", "bareperf virtual PMU"}
READERS_OWN_MAKE_TARGETS = {"run", "qemu-nox"}

# What the pages take a reader to have: a program, and a kernel that `make run` boots.
PROGRAM = """
__attribute__((noipa)) int lookup(int key) { return key * 7 % 13; }
int main(void)
{
    for (int i = 0; i < 300000; i++)
        lookup(i);
}
"""
KERNEL = r"""
#define KEPT __attribute__((noipa))
__asm__(".text; .long 0x1badb002, 0, -0x1badb002;"
        ".globl _start; _start: mov $0x80000, %esp; call boot");
static void out(short port, char byte) { __asm__ volatile("outb %0, %1" :: "a"(byte), "d"(port)); }
static void print(const char *text) { while (*text) out(0x3f8, *text++); }
KEPT void schedule(void) { for (volatile int i = 0; i < 100000; i++) continue; }
KEPT void start_shell(void) { print("$ "); schedule(); print("all done\n"); }
KEPT void kernel_idle(void) { out(0xf4, 0); }
KEPT void boot(void) { schedule(); start_shell(); kernel_idle(); }
"""
MAKEFILE = """
QEMU = qemu-system-i386
BOARD = -nodefaults -display none -bios qboot.rom -serial stdio -device isa-debug-exit,iobase=0xf4
LINK = -nostdlib -static -Wl,-N,-Ttext=0x100000,--build-id=none
run qemu-nox: kernel.elf
\t-$(QEMU) $(BOARD) -kernel $<
kernel.elf: kernel.c
\tgcc -m32 -O1 -fno-toplevel-reorder -fno-pie $(LINK) $< -o $@
program: a.c
\tbareperf cc -O2 -g $< -o $@
"""


@pytest.fixture(scope="module")
def belongings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    files = {"a.c": PROGRAM, "sort.c": PROGRAM, "kernel.c": KERNEL, "Makefile": MAKEFILE}
    for name, text in {**files, "commands.txt": "ls\n"}.items():
        (folder / name).write_text(text)
    (folder / "build").symlink_to(BUILD)
    run("make", "kernel.elf", "program", folder=folder, PATH=PATH)
    bareperf("probe", "--save", folder / "lab7.cpu")
    shutil.copy(folder / "lab7.cpu", folder / "lab7.txt")
    return folder


def shape(line):
    """Figures move with the compiler, and columns with the figures."""
    return " ".join(re.sub(r"\d[\d,.]*", "0", line).split())


def runnable(page):
    return [example for example in examples(page) if not CANNOT_RUN.search(example.command)]


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)])
def test_the_examples_run_and_print_what_is_shown(belongings, tmp_path, page):
    folder = shutil.copytree(belongings, tmp_path / "reader", symlinks=True)
    own_program = False
    for command, shown in runnable(page):
        # What is shown of the reader's own program cannot be compared.
        own_program = "-- ./" in command if " -- " in command else own_program
        status = int(any(line.startswith("FAILED") for line in shown))
        command = command.replace("/usr/local/lib/bareperf", str(LIBDIR))
        printed = run("bash", "-c", command, folder=folder, status=status, PATH=PATH)
        assert "warning" not in re.sub(r".*(qemu-system|/ld: ).*", "", printed), command
        shapes = {"...", *map(shape, printed.splitlines())}
        assert own_program or [line for line in shown if shape(line) not in shapes] == []


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))])
def test_every_example_parses(page):
    for example in examples(page):
        _, name, *words = shlex.split(example.command, comments=True)
        if name not in ("cc", "--version"):
            assert bareperf(name, "--help", *words).stdout.startswith("Usage"), example.command


def test_the_readme_shows_the_commands_of_make_demo():
    recipe = run("make", "--dry-run", "--old-file=products", "demo", "MAKE=:")
    recipe = re.sub(r" (-o )?build/demo.data", "", recipe)
    for example in list(examples("README.md"))[:2]:
        assert example.command in recipe


@pytest.fixture(scope="module")
def options():
    """Of each command, and under "" of bareperf itself."""
    overview = bareperf("--help").stdout
    helps = {
        name: bareperf("help", name).stdout for name in re.findall(r"^  (\w+)  ", overview, re.M)
    }
    return {name: {"--help", *options_in(text)} for name, text in {"": overview, **helps}.items()}


def options_in(text):
    return set(re.findall(r"(?<![\w-])(--[a-z][\w-]+|-[a-zA-Z](?![\w-]))", text))


@pytest.mark.parametrize("page", PAGES)
def test_every_command_and_option_exists(options, page):
    of_any = OPTIONS_OF_OTHER_TOOLS.union(*options.values())
    for span in (span.split(" -- ")[0] for span in spans(page) if span not in NO_COMMANDS):
        first, *rest = span.removeprefix("bareperf ").split()
        if span.startswith("bareperf ") and re.fullmatch("[a-z]+", first):
            assert first in options, span
        if first in options and first != "cc":
            for unlisted in options_in(span) - options[first]:
                done = bareperf(first, "--help", unlisted, status=None)
                assert done.returncode == 0 or "needs a value" in done.stderr, span
        elif first.startswith("--"):
            assert options_in(span) <= of_any, span


@pytest.fixture(scope="module")
def make_targets():
    rules = run("make", "--print-data-base", "--dry-run", "clean")
    return {*re.findall(r"^([\w-]+):", rules, re.M), *READERS_OWN_MAKE_TARGETS}


@pytest.mark.parametrize("page", PAGES)
def test_every_link_path_and_make_target_exists(make_targets, page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = ((ROOT / page).parent / path).resolve() if path else ROOT / page
        assert "://" in link or target.exists(), link
        assert "://" in link or not anchor or anchor in anchors(target), link
    for span in spans(page):
        if re.fullmatch(
            r"(\.ci|boards|docs|hal|host|kernel|linker|qemu-tests)/[a-z\d_./*-]*", span
        ):
            assert any(ROOT.glob(span.rstrip("/"))), span
    named = re.findall(r"(?:`|^\$? *|sudo |-- )make ([a-z][\w-]*)", (ROOT / page).read_text(), re.M)
    assert set(named) <= make_targets


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {link.split("#")[0] for link in links("README.md")}
