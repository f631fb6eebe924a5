"""annotate: samples stand beside the right instruction, and only beside the code that ran."""

import json
import subprocess

import pytest
from harness import bareperf, compile_program
from perfdata import IBS_OP, PerfData, Program

SUM = """int total;
int sum(const int *values, int count)
{
\tfor (int i = 0; i < count; i++)
\t\ttotal += values[i]; /* \x1b[2J */
\treturn total;
}
"""


def assembly(folder, bits, body, *flags):
    text = f".code{bits}\n.type f, @function\nf:\n{body}\n.size f, . - f\n"
    return Program(folder / "code", text, *flags, suffix=".s")


def record(folder, program, addresses):
    data = PerfData()
    data.start(1, program)
    for address in addresses:
        data.sample([address])
    return data.write(folder / "perf.data")


def listing(*args):
    (function,) = json.loads(bareperf("annotate", "--json", *args).stdout)
    return function


@pytest.fixture
def summed(tmp_path):
    program = Program(tmp_path / "sum", SUM, "-O1", "-g")
    return program, record(tmp_path, program, [program.symbols["sum"]])


def test_the_default_function_is_the_heaviest_and_not_the_most_sampled(tmp_path):
    program = Program.of_names(tmp_path / "two", ["often", "heavy"])
    data = PerfData()
    data.start(1, program)
    for name, period in ("often", 10), ("often", 10), ("heavy", 21):
        data.sample([program.symbols[name]], period=period)
    assert listing(data.write(tmp_path / "perf.data"))["symbol"] == "heavy"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_source_lines_end_where_the_compiler_ends_them(tmp_path, end):
    program = Program(tmp_path / "sum", SUM.replace("\n", end), "-O1", "-g")
    rows = listing(record(tmp_path, program, [program.symbols["sum"]]))["instructions"]
    assert {row["source"].strip() for row in rows if row["line"].endswith(":4")} == {
        "for (int i = 0; i < count; i++)"
    }


def test_the_assembler_ends_no_line_at_a_lone_cr(tmp_path):
    program = assembly(tmp_path, 64, "# one\rline\nret", "-g")
    (row,) = listing(record(tmp_path, program, [program.symbols["f"]]))["instructions"]
    assert row["source"] == "ret"


def test_samples_stand_beside_objdumps_instructions(tmp_path):
    program = Program(tmp_path / "sum", SUM, "-O1", "-g")
    dump = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", program.path], text=True)
    starts = [int(line.split(":")[0], 16) for line in dump.splitlines() if ":\t" in line]
    expected = {address: index % 3 for index, address in enumerate(starts)}
    data = record(tmp_path, program, [a for a, count in expected.items() for _ in range(count)])
    rows = listing(data, "-s", "sum")["instructions"]
    assert {int(row["address"], 16): row["events"][0]["samples"] for row in rows} == expected
    shares = [100 * count / sum(expected.values()) for count in expected.values()]
    assert [row["events"][0]["percent"] for row in rows] == pytest.approx(shares, abs=0.005)


def test_source_is_shown_as_text_and_targets_are_named(summed):
    text = bareperf("annotate", summed[1]).stdout
    assert "sum.c:5  total += values[i];" in text
    assert "\x1b" not in text
    assert "<total>" in text and "<+0x" in text


def test_moved_source_is_missed_and_then_found_in_a_folder(summed, tmp_path):
    program, data = summed
    (tmp_path / "moved").mkdir()
    (tmp_path / "moved" / "sum.c").write_bytes(b"\xef\xbb\xbf" + SUM.replace("\n", "\r\n").encode())
    program.source.unlink()
    done = bareperf("annotate", data)
    assert done.stderr.count("cannot read the source file") == 1
    assert "sum.c:5\n" in done.stdout
    found = bareperf("annotate", data, "--source-dir", tmp_path / "moved")
    assert "i < count; i++)\n" in found.stdout


def test_a_program_without_lines_is_disassembled_and_that_is_said(tmp_path):
    program = Program(tmp_path / "sum", SUM, "-O1")
    done = bareperf("annotate", record(tmp_path, program, [program.symbols["sum"]]))
    assert "no source is shown" in done.stderr
    assert "ret" in done.stdout


@pytest.mark.parametrize(
    "bits, flags, register, size",
    [(64, [], "rax", 10), (32, ["-m32"], "eax", 5), (16, ["-m32"], "ax", 3), (32, [], "eax", 5)],
)
def test_code_is_decoded_in_the_width_that_it_ran_in(tmp_path, bits, flags, register, size):
    value = hex(2 ** (bits - 2) + 1)
    program = assembly(tmp_path, bits, f"mov ${value}, %{register}\ndec %{register}\nret", *flags)
    start = program.symbols["f"]
    last = start + size + (3 if bits == 64 else 1)
    function = listing(record(tmp_path, program, [start + size, last]), "-M", "intel")
    assert function["bits"] == bits
    texts = [row["text"] for row in function["instructions"]]
    assert texts == [f"mov {register}, {value}", f"dec {register}", "ret"]


def test_ibs_figures_stand_beside_their_instruction(tmp_path):
    program = assembly(tmp_path, 64, "mov (%rdi), %eax\njne f\nret")
    load, branch = program.symbols["f"], program.symbols["f"] + 2
    data = PerfData(IBS_OP)
    data.start(1, program)
    valid, hit, miss, retired, taken, mispredicted = (
        3 << 17,
        1,
        1 | 1 << 7,
        1 << 37,
        1 << 35,
        1 << 36,
    )
    for data3 in (hit, hit, miss | 100 << 32, miss | 300 << 32):
        data.sample([load], registers=[valid, load, 0, 0, data3, 0, 0, 0])
    for outcome in (taken, taken, taken, mispredicted):
        data.sample([branch], registers=[valid, branch, retired | outcome, 0, 0, 0, 0, 0])
    lines = bareperf("annotate", data.write(tmp_path / "perf.data")).stdout.splitlines()
    assert lines[-3].endswith("; load, L1 miss 50% (200 cycles)")
    assert lines[-2].endswith("; taken 75%, mispredicted 25%")


def test_a_misspelt_function_gets_a_near_match(summed):
    assert "did you mean 'sum'" in bareperf("annotate", summed[1], "-s", "summ", status=2).stderr


def test_a_rebuilt_program_is_refused_until_the_old_one_is_given(tmp_path):
    source = "int main(void) { for (volatile int i = 0; i < %d; i++); return 0; }"
    program = compile_program(tmp_path, "loop", source % 200000)
    data = tmp_path / "loop.data"
    bareperf("record", "-c", 5000, "-o", data, "--", program)
    before = bareperf("annotate", data, "-s", "main").stdout
    program.rename(tmp_path / "old")
    compile_program(tmp_path, "loop", source % 300000)
    done = bareperf("annotate", data, "-s", "main", status=2)
    assert "was rebuilt" in done.stderr and done.stdout == ""
    done = bareperf("annotate", data, "-s", "main", "--image", tmp_path / "old")
    assert done.stdout == before.replace("i < 200000", "i < 300000")
    assert "loop.c is newer than" in done.stderr


def test_where_every_event_was_counted_the_count_is_shown(tmp_path):
    program = assembly(tmp_path, 64, "ret")
    data = PerfData(period=1)
    data.start(1, program)
    data.sample([program.symbols["f"]], period=123456)
    last = bareperf("annotate", data.write(tmp_path / "perf.data")).stdout.splitlines()[-1]
    assert last.split()[:2] == ["100.00%", "123456"]


@pytest.mark.parametrize(
    "bits, start, target", [(16, 0xF1000, 0xF1000), (32, 0x100000, 0xC0100000)]
)
def test_a_jump_wraps_as_the_cpu_has_it(tmp_path, bits, start, target):
    """Within its 64 KiB in real mode; and past 0, into a kernel's higher half."""
    program = assembly(tmp_path, bits, f"jmp f + {target - start}", "-m32", f"-Wl,-Ttext={start:x}")
    (row,) = listing(record(tmp_path, program, [start]), "--bits", bits)["instructions"]
    assert row["text"] == f"jmp {target:#x}" + " <f>" * (target == start)


def test_an_indirect_call_does_not_read_as_a_direct_one(tmp_path):
    lines = ["call *%rax", "call *0x1000", "jmp *0x8(%rbx)", "jmp *0x1000(,%rax,8)", "call 0x1000"]
    program = assembly(tmp_path, 64, "\n".join(lines))
    rows = listing(record(tmp_path, program, [program.symbols["f"]]))["instructions"]
    assert [row["text"].replace("q ", " ") for row in rows] == lines


def test_overloads_with_no_code_are_refused_once(tmp_path):
    program = Program.of_names(tmp_path / "code", ["_Z1fi", "_Z1fl"])
    data = record(tmp_path, program, program.chain("_Z1fi;_Z1fl"))
    subprocess.run(["objcopy", "--only-keep-debug", program.path], check=True)
    assert bareperf("annotate", data, "-s", "f", status=2).stderr.count("cannot annotate") == 1


def test_the_function_may_be_an_operand_as_in_perf(summed, tmp_path):
    folder = tmp_path / "where a program is called sum too"
    folder.mkdir()
    (folder / "sum").write_bytes(b"\x7fELF")
    data = summed[1].rename(folder / "bareperf.data")
    expected = bareperf("annotate", data, "-s", "sum").stdout
    for words in ["--stdio", "sum"], [data, "sum"], ["-i", data, "sum"]:
        assert bareperf("annotate", *words, cwd=folder).stdout == expected
    assert "cannot read gone.data" in bareperf("annotate", "gone.data", status=2).stderr
