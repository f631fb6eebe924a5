"""The library for other people's kernels: it builds anywhere, and asks for next to nothing."""

import re
import subprocess

import pytest
from harness import LIBDIR, ROOT

LIBRARY = LIBDIR / "lib"
SWITCHES = re.findall(r"#ifndef (BP_WITH_\w+)", (LIBRARY / "bareperf.h").read_text())
STRICT = ["-Wall", "-Wextra", "-Werror", "-ffreestanding"]
KERNEL = ["-std=c11", "-fno-stack-protector", "-fno-pie", "-mno-red-zone", "-mgeneral-regs-only"]


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def imports(path):
    return set(run("nm", "--undefined-only", "--just-symbols", path).split()) - {"bareperf.o:"}


def compile_library(folder, compiler, *flags):
    run(compiler, *STRICT, *KERNEL, *flags, "-c", LIBRARY / "bareperf.c", "-o", folder / "a.o")
    return folder / "a.o"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-m64 -O2 -mcmodel=kernel", "-m32 -O0", "-m32 -Os"])
def test_the_one_file_compiles_cleanly_and_needs_only_memcpy_and_memset(tmp_path, compiler, flags):
    assert imports(compile_library(tmp_path, compiler, *flags.split())) <= {"memcpy", "memset"}


def test_it_compiles_as_c23_too(tmp_path):
    assert imports(compile_library(tmp_path, "gcc", "-std=c23", "-O2")) <= {"memcpy", "memset"}


def test_it_compiles_for_uefi(tmp_path):
    built = compile_library(tmp_path, "clang", "--target=x86_64-unknown-windows", "-O2")
    assert imports(built) <= {"memcpy", "memset"}


@pytest.mark.parametrize("off", [[switch] for switch in SWITCHES] + [SWITCHES], ids="+".join)
def test_each_feature_can_be_left_out(tmp_path, off):
    built = compile_library(tmp_path, "gcc", "-O0", *[f"-D{switch}=0" for switch in off])
    assert imports(built) <= {"memcpy", "memset"}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_smallest_build_stands_alone(tmp_path, compiler):
    built = compile_library(tmp_path, compiler, "-O0", "-DBP_SMALLEST=1")
    assert imports(built) <= {"memcpy", "memset"}


@pytest.mark.parametrize("architecture", ["x86_64", "i386"])
def test_the_archive_has_only_prefixed_names_and_no_vector_code(architecture):
    archive = LIBRARY / architecture / "libbareperf.a"
    names = run("nm", "--extern-only", "--defined-only", "--just-symbols", archive).split()
    assert "bp_nmi" in names
    assert [name for name in names if not name.startswith(("bp_", "bareperf.o"))] == []
    assert imports(archive) <= {"memcpy", "memset"}
    code = run("objdump", "-d", archive)
    assert not re.search(r"%[xyz]?mm\d|%st\b|-0x[0-9a-f]+\(%rsp\)", code)


@pytest.mark.parametrize("address", [0x100000, 0xFFFF800000000000, 0xFFFFFFFF80000000])
def test_the_archive_links_at_any_address(tmp_path, address):
    stand_ins = [f"--defsym={name}=bp_init" for name in ("memcpy", "memset")]
    archive = LIBRARY / "x86_64" / "libbareperf.a"
    image = tmp_path / "image"
    run("ld", f"-Ttext-segment={address:#x}", "-e", "bp_init", *stand_ins, archive, "-o", image)
    assert int(re.search(r"(\w+) T bp_nmi\n", run("nm", image))[1], 16) > address


@pytest.mark.parametrize("bits", ["-m64", "-m32"])
@pytest.mark.parametrize("compiler, standard", [("clang", "c++11"), ("g++", "c++26")])
def test_the_header_works_from_cxx(tmp_path, bits, compiler, standard):
    source = tmp_path / "port.cc"
    source.write_text(
        "#include <bareperf.h>\n"
        "bool nmi(bp_cpu &cpu, bp_frame frame) { return bp_x86_nmi(&cpu, &frame); }\n"
    )
    flags = [*STRICT, f"-std={standard}", "-pedantic", "-fno-exceptions", "-fno-pie", bits]
    run(compiler, *flags, f"-I{LIBRARY}", "-c", source, "-o", tmp_path / "port.o")
    assert imports(tmp_path / "port.o") == {"bp_nmi", "bp_x86_claim_late_nmi"}


def test_the_smallest_port_has_at_most_fifty_lines():
    assert len((ROOT / "qemu-tests/example/port_console.c").read_text().splitlines()) <= 50
