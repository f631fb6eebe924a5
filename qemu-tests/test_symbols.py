"""Names from each kind of ELF file, and what is said when a file has none."""

import json
import re
import subprocess

import pytest
from harness import bareperf, compile_program, folded
from measuring import columns, start
from perfdata import PerfData, Program

LIBRARY = 'namespace ns { void far(int) {} } extern "C" void plain() {} extern "C" void taken() {}'
CALLER = """
namespace ns { void far(int); }
extern "C" void plain(), taken();
void (*volatile pointer)();
extern "C" void _start() { ns::far(1); plain(); taken(); pointer = taken; }
"""
SPIN = "int main(void) { for (volatile int i = 0; i < 300000; i++); return 0; }"


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    "flags",
    [
        "-pie",
        "-no-pie -fno-pie",
        "-fcf-protection -Wl,-z,ibtplt,-z,now",
        "-m32",
        "-m32 -no-pie -fno-pie",
    ],
)
def test_stubs_have_the_names_that_objdump_gives_them(tmp_path, flags):
    gcc = ["gcc", "-nostdlib", "-xc++", *flags.split()]
    library, program = tmp_path / "library.so", tmp_path / "program"
    for path, source in (library, LIBRARY), (program, CALLER):
        path.with_suffix(".cc").write_text(source)
    bits = ["-m32"] if "-m32" in flags else []
    run(*gcc[:3], *bits, "-shared", "-fpic", library.with_suffix(".cc"), "-o", library)
    run(*gcc, program.with_suffix(".cc"), "-xnone", library, "-o", program)
    stubs = re.findall(r"<(\S+@plt)> \(File Offset: 0x(\w+)\):", run("objdump", "-dF", program))
    stubs = {name: int(offset, 16) for name, offset in stubs if "-0x" not in name}
    assert set(stubs) == {"_ZN2ns3farEi@plt", "plain@plt", "taken@plt"}

    data = PerfData()
    data.comm(1, "p")
    data.map(1, program, 0x10000, 1 << 20)
    expected = {}
    for samples, (name, offset) in enumerate(stubs.items(), 1):
        expected["p;" + name.replace("_ZN2ns3farEi", "ns::far")] = samples
        for _ in range(samples):
            data.sample([0x10000 + offset + 1])
    assert folded(data.write(tmp_path / "perf.data")) == expected


def test_a_constrained_template_has_its_readable_name(tmp_path):
    source = """
    template <class T> concept Small = sizeof(T) <= 4;
    template <Small T> void take(T) {}
    template void take(int);
    """
    program = Program(tmp_path / "p", source, suffix=".cc")
    data = PerfData()
    data.start(1, program)
    data.sample([program.symbols["_Z4takeITk5SmalliEvT_"]])
    assert folded(data.write(tmp_path / "perf.data")) == {"p;take<int>": 1}


def test_a_32_bit_kernel_has_inlining_and_source_lines(tmp_path):
    source = """
    static inline __attribute__((always_inline)) void inner(void) {
        __asm__ volatile(".globl spot; .set spot, .; nop");
    }
    void outer(void) { inner(); }
    """
    program = Program(tmp_path / "kernel", source, "-m32", "-O2", "-g")
    data = PerfData()
    data.start(1, program)
    data.sample([program.symbols["spot"]])
    path = data.write(tmp_path / "perf.data")
    assert folded(path, "--inline") == {"kernel;outer;inner": 1}
    report = json.loads(bareperf("report", "--json", "--sort", "srcline", path).stdout)
    assert [row["srcline"] for row in report["events"][0]["rows"]] == ["kernel.c:3"]


def test_a_leafs_caller_is_found_by_debug_frame_alone(tmp_path):
    source = """
    __attribute__((noipa)) void leaf(void) {
        __asm__ volatile("mov $1000000, %%ecx; 1: dec %%ecx; jnz 1b" ::: "rcx");
    }
    __attribute__((noipa)) int caller(void) { leaf(); return 0; }
    int main(void) { return caller() != 0; }
    """
    flags = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-momit-leaf-frame-pointer"]
    program = compile_program(tmp_path, "p", source, *flags)
    for with_tables in True, False:
        bareperf("record", "-g", "-e", "instructions:u", "-c", 20000, "--", program, cwd=tmp_path)
        path = "p;_start;__run_program;main;" + ("caller;leaf" if with_tables else "leaf")
        assert folded(tmp_path / "bareperf.data")[path] == pytest.approx(100, abs=1)
        run("objcopy", "--remove-section", ".debug_frame", program)


def test_a_stripped_program_is_named_and_its_unstripped_copy_serves(tmp_path):
    program = compile_program(tmp_path, "p", SPIN)
    run("strip", program, "-o", tmp_path / "bare")
    bareperf("record", "-e", "instructions:u", "-c", 20000, "--", "./bare", cwd=tmp_path)
    assert "bare: stripped" in bareperf("report", cwd=tmp_path).stderr
    done = bareperf("report", "--sort", "symbol,srcline", "-k", program, "-f", cwd=tmp_path)
    assert "main  p.c:1" in done.stdout and done.stderr == ""


def test_missing_lines_are_mentioned_only_where_they_were_asked_for(tmp_path):
    program = Program.of_names(tmp_path / "p", ["f"])
    data = PerfData()
    data.start(1, program)
    data.sample(program.chain("f"))
    path = data.write(tmp_path / "perf.data")
    assert bareperf("report", path).stderr == ""
    for command in "report --sort srcline", "report --inline", "script -F +srcline":
        assert "build with -g" in bareperf(*command.split(), path).stderr


def test_names_stay_text_in_csv(tmp_path):
    program = Program.of_names(tmp_path / "=p", ["map<a, b>"])
    data = PerfData()
    data.start(1, program)
    data.sample(program.chain("map<a, b>"))
    path = data.write(tmp_path / "perf.data")
    text = bareperf("report", "-t,", "-n", "--no-children", "--header", path).stdout
    rows = [row for row in columns(text) if not row[0].startswith("#")]
    assert rows == [["100.00%", "1", "'=p", "'=p", "[.] map<a, b>"]]
    assert "# Format" in text and "# Overhead,Samples,Command,Image,Symbol\n" in text
    assert "#" not in bareperf("report", "-q", path).stdout


def test_each_process_shows_its_own_address_for_the_same_code(tmp_path):
    program = Program.of_names(tmp_path / "p", ["f"], "-Wl,-pie,--no-dynamic-linker")
    data = PerfData()
    addresses = []
    for pid, base in (1, 0x7F0000000000), (2, 0x10000):
        data.map(pid, program.path, base, 1 << 20)
        addresses.append(base + program.symbols["f"] + 4)
        data.sample(addresses[-1:], pid=pid)
    text = bareperf("script", data.write(tmp_path / "perf.data"), "-F", "ip,sym,symoff").stdout
    assert text.split() == [word for address in addresses for word in (f"{address:x}", "f+0x4")]
    (function,) = json.loads(bareperf("annotate", "--json", tmp_path / "perf.data").stdout)
    assert [row["events"][0]["samples"] for row in function["instructions"][3:6]] == [0, 2, 0]


LATE = """#include <stdio.h>
__attribute__((noinline)) void late(void) { for (volatile int i = 0; i < 900000; i++); }
int main(void) { puts("ready"); fflush(stdout); getchar(); late(); return 0; }
"""


@pytest.mark.parametrize("rewrite", [lambda old: b"", lambda old: old.replace(b"late", b"else")])
def test_a_file_that_is_rewritten_during_a_run_keeps_its_names(tmp_path, rewrite):
    program = compile_program(tmp_path, "program", LATE)
    command = ["record", "-o", tmp_path / "data", "-e", "instructions:u", "-c", 10007, program]
    with start(*command, stdin=subprocess.PIPE) as process:
        assert process.stdout.readline() == "ready\n"
        program.write_bytes(rewrite(program.read_bytes()))
        process.communicate()
    assert process.returncode == 0
    assert folded(tmp_path / "data")["program;late"] > 100


def test_a_file_that_is_cut_while_a_recording_is_read_gets_a_message(tmp_path):
    """The pipe is full long before the last sample."""
    program = Program.of_names(tmp_path / "program", ["first", "last"])
    data = PerfData()
    data.start(1, program)
    for name in ["first"] * 20_000 + ["last"]:
        data.sample(program.chain(name))
    with start("script", data.write(tmp_path / "perf.data")) as process:
        process.stdout.readline()
        program.path.write_bytes(b"")
        errors = process.communicate()[1]
    assert process.returncode == 2 and "cut short" in errors
