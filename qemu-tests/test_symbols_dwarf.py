"""Lines and inlining, in the forms that compilers and linkers give them."""

import json
import os
import subprocess

import chunks
import pytest
from harness import bareperf, folded
from perfdata import PerfData, Program

STORE = """volatile int cell;
static inline __attribute__((always_inline)) void store(int value) { cell = value; }
void outer(int value)
{
    store(value);
}
"""
STORE_LINES = [("store", 2), ("outer", 5)]


def recording(program, address):
    data = PerfData()
    data.comm(1, "program")
    data.map(1, program.path, 0, 1 << 32)
    data.sample([address])
    return data.write(program.path.with_name("perf.data"))


def source(program, name="outer"):
    done = bareperf("script", "--json", "--inline", recording(program, program.symbols[name]))
    return json.loads(done.stdout)["source"], done.stderr


def lines(program, name="outer"):
    return [(line["function"], line["line"]) for line in source(program, name)[0]]


@pytest.mark.parametrize(
    "flags",
    [
        "-gdwarf-2",
        "-gdwarf-5",
        "-gdwarf64",
        "-gz",
        "-gsplit-dwarf",
        "-gsplit-dwarf -gdwarf-4",
        "-Wl,-Ttext=0",
    ],
)
def test_inlining_is_found(tmp_path, flags):
    assert lines(Program(tmp_path / "program", STORE, "-O1", "-g", *flags.split())) == STORE_LINES


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("start, line", [(0x1000, 0), (0x100000, 2)])
def test_code_that_the_linker_dropped_hides_no_function_and_lends_no_line(
    tmp_path, version, start, line
):
    """It has a row for each byte from 0 to past 0x1000. The store has 6 bytes."""
    dropped = "void dropped(void) {\n" + '__asm__("nop");\n' * 5000 + "}"
    link = f"-Wl,--gc-sections,-u,outer,-Ttext={start:x}"
    flags = ["-O1", f"-gdwarf-{version}", "-ffunction-sections", "-fcf-protection=none", link]
    program = Program(tmp_path / "program", STORE + dropped, *flags)
    program.symbols["within"] = start + 5
    assert lines(program, "within") == [("store", line), ("outer", 5)]


@pytest.mark.parametrize("version", [3, 5])
def test_an_inlined_cpp_function_has_its_whole_name(tmp_path, version):
    text = STORE.replace("static inline", "namespace deep { inline").replace("; }", "; } }")
    text = text.replace("store(value)", "deep::store(value)")
    program = Program(tmp_path / "program", text, "-O1", f"-gdwarf-{version}", suffix=".cc")
    assert lines(program, "_Z5outeri") == [("deep::store", 2), ("outer", 5)]


@pytest.mark.parametrize("version", [4, 5])
def test_a_relative_build_folder_stands_once_in_a_path(tmp_path, monkeypatch, version):
    monkeypatch.chdir(tmp_path)
    flags = ["-O1", f"-gdwarf-{version}", f"-ffile-prefix-map={tmp_path}=src"]
    program = Program(tmp_path / "program", STORE, *flags)
    assert {line["file"] for line in source(program)[0]} == {"src/program.c"}


def test_names_that_dwz_moved_to_a_file_beside_the_program_are_found(tmp_path):
    text = STORE + "#include <stdio.h>\nFILE shared;"  # libdw 0.188 reads no file of strings alone
    first, _ = (Program(tmp_path / name, text, "-O1", "-g") for name in ("first", "second"))
    subprocess.run(["dwz", "-m", "common", "-r", "first", "second"], cwd=tmp_path, check=True)
    assert lines(first) == STORE_LINES


def test_a_fifo_that_debug_data_names_is_not_opened(tmp_path):
    program = Program(tmp_path / "program", STORE, "-O1", "-g", "-gsplit-dwarf")
    (split,) = tmp_path.glob("*.dwo")
    split.unlink()
    os.mkfifo(split)
    assert lines(program) == [("outer", 2)]


def test_debug_data_that_cannot_be_read_gets_a_warning(tmp_path):
    program = Program(tmp_path / "program", STORE, "-O1", "-g")
    subprocess.run(["objcopy", "--compress-debug-sections=zstd", program.path], check=True)
    found, warnings = source(program)
    assert found[0]["line"] == 2 or "--decompress-debug-sections" in warnings
    done = bareperf("annotate", tmp_path / "perf.data")
    assert "store(value)" in done.stdout or "--decompress-debug-sections" in done.stderr


def test_a_missing_file_of_split_debug_data_gets_a_warning(tmp_path):
    program = Program(tmp_path / "program", STORE, "-O1", "-g", "-gsplit-dwarf")
    assert source(program)[1] == ""
    next(tmp_path.glob("*.dwo")).unlink()
    assert ".dwo file is missing" in source(program)[1]


def test_inlining_is_found_in_a_block_whose_ranges_begin_empty(tmp_path):
    text = """volatile int cell;
        static inline int mix(int x) { __asm__ volatile("spot%=: nop" :); return x * 31 ^ cell; }
        int outer(int x) { for (int i = 0; i < 3; i++) x = mix(x); return x; }"""
    program = Program(tmp_path / "program", text, "-m32", "-O2", "-gdwarf-4")
    spot = next(name for name in program.symbols if name.startswith("spot"))
    assert lines(program, spot) == [("mix", 2), ("outer", 3)]


def test_a_function_in_the_65281st_section_has_its_name(tmp_path):
    text = "".join(f'.section .s{n}, "ax"\nnop\n' for n in range(0xFF00))
    program = Program(
        tmp_path / "program", text + '.section .last, "ax"\nouter: ret\n', suffix=".s"
    )
    assert lines(program) == [("outer", 0)]


def test_a_64_bit_kernel_that_was_copied_to_elf32_keeps_its_unwind_tables(tmp_path):
    text = "leaf: .cfi_startproc; nop; ret; .cfi_endproc\ncaller: call leaf; ret\n"
    program = Program(tmp_path / "kernel", text, suffix=".s")
    subprocess.run(["objcopy", "-O", "elf32-i386", program.path], check=True)
    top_word = b"\4" + (program.symbols["caller"] + 5).to_bytes(3, "little")
    sample = chunks.escape(chunks.CHAIN, top_word) + chunks.fields(
        0, 2 * (program.symbols["leaf"] + 1), 0
    )
    data = chunks.write(tmp_path / "data", [sample], {})
    assert folded(data, "--image", program.path) == {"kernel;caller;leaf": 1}
