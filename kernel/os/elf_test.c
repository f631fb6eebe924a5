/* The ELF reader, on a small good program and on damaged copies of it. */
#include "kernel/os/elf.h"

#include <elf.h>
#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#include "kernel/os/abi.h"
#include "kernel/os/program_note.h"

struct sample {
    Elf64_Ehdr header;
    Elf64_Phdr text, data, notes;
    Elf64_Nhdr mark;
    char mark_name[12];
    uint32_t version;
    Elf64_Nhdr id;
    char id_name[4];
    uint8_t id_bytes[12];
};

static const struct sample good = {
    .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
               .e_type = ET_EXEC,
               .e_machine = EM_X86_64,
               .e_entry = 0x400010,
               .e_phoff = offsetof(struct sample, text),
               .e_phentsize = sizeof(Elf64_Phdr),
               .e_phnum = 3},
    .text = {PT_LOAD, PF_R | PF_X, .p_vaddr = 0x400000, .p_filesz = 100, .p_memsz = 100},
    .data = {PT_LOAD, PF_R | PF_W, 100, .p_vaddr = 0x401000, .p_filesz = 8, .p_memsz = 0x5000},
    .notes = {PT_NOTE, .p_offset = offsetof(struct sample, mark),
              .p_filesz = sizeof good - offsetof(struct sample, mark)},
    .mark = {sizeof PROGRAM_NOTE_NAME, sizeof(uint32_t), PROGRAM_NOTE_TYPE},
    .mark_name = PROGRAM_NOTE_NAME,
    .version = PROGRAM_ABI_VERSION,
    .id = {sizeof "GNU", sizeof good.id_bytes, NT_GNU_BUILD_ID},
    .id_name = "GNU",
    .id_bytes = "a build id",
};

/* Reads from the heap, where ASan sees any byte too many, and holds the result to its contract. */
static bool accepts(const struct sample *sample, size_t size)
{
    g_autofree uint8_t *file = g_memdup2(sample, size);
    struct program program;
    uint64_t lowest = USER_START;

    if (!elf_read_program((struct bp_bytes){file, size}, &program))
        return false;
    assert_in_range(program.segment_count, 1, PROGRAM_MAX_SEGMENTS);
    for (unsigned i = 0; i < program.segment_count; i++) {
        const struct segment *segment = &program.segments[i];

        assert_in_range(segment->start, lowest, USER_HEAP_END);
        assert_in_range(segment->size, segment->file_size, USER_HEAP_END - segment->start);
        assert_in_range(segment->file_offset, 0, size);
        assert_in_range(segment->file_size, 0, size - segment->file_offset);
        lowest = (segment->start + segment->size + 4095) / 4096 * 4096;
    }
    assert_in_range(program.entry, USER_START, lowest - 1);
    g_free(g_memdup2(program.build_id.data, program.build_id.size));
    return true;
}

#define assert_refused(field, value)                     \
    do {                                                 \
        struct sample damaged = good;                    \
                                                         \
        damaged.field = (value);                         \
        assert_false(accepts(&damaged, sizeof damaged)); \
    } while (0)

static void reads_segments_entry_and_build_id(void **)
{
    struct program program;

    assert_true(elf_read_program((struct bp_bytes){&good, sizeof good}, &program));
    assert_int_equal(program.entry, 0x400010);
    assert_int_equal(program.segment_count, 2);
    assert_false(program.segments[0].writable);
    assert_true(program.segments[1].writable);
    assert_int_equal(program.segments[1].file_offset, 100);
    assert_int_equal(program.segments[1].size, 0x5000);
    assert_ptr_equal(program.build_id.data, good.id_bytes);
    assert_int_equal(program.build_id.size, sizeof good.id_bytes);
}

static void refuses_programs_for_other_systems(void **)
{
    assert_refused(header.e_ident[EI_CLASS], ELFCLASS32);
    assert_refused(header.e_type, ET_DYN);
    assert_refused(header.e_machine, EM_AARCH64);
    assert_refused(data.p_type, PT_INTERP);
    assert_refused(mark_name[0], 'c');
    assert_refused(version, PROGRAM_ABI_VERSION + 1);
}

static void refuses_segments_out_of_place(void **)
{
    assert_refused(data.p_vaddr, 0x400800);
    assert_refused(data.p_vaddr, 0x300000);
    assert_refused(data.p_vaddr, 0xffffffff80100000);
    assert_refused(data.p_vaddr, USER_HEAP_END - 0x1000);
    assert_refused(data.p_memsz, UINT64_MAX);
    assert_refused(data.p_memsz, 7);
    assert_refused(data.p_offset, UINT64_MAX - 3);
    assert_refused(header.e_entry, 0x400000 + 100);
    assert_refused(header.e_phoff, UINT64_MAX - 7);
    assert_refused(header.e_phnum, UINT16_MAX);
    assert_refused(mark.n_namesz, UINT32_MAX);
}

static void refuses_every_cut_file(void **)
{
    assert_true(accepts(&good, sizeof good));
    for (size_t size = 0; size < sizeof good; size++)
        assert_false(accepts(&good, size));
}

static void keeps_its_contract_whichever_byte_changes(void **)
{
    for (size_t at = 0; at < sizeof good; at++) {
        for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
            struct sample damaged = good;

            ((uint8_t *)&damaged)[at] = (uint8_t)byte;
            accepts(&damaged, sizeof damaged);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_segments_entry_and_build_id),
        cmocka_unit_test(refuses_programs_for_other_systems),
        cmocka_unit_test(refuses_segments_out_of_place),
        cmocka_unit_test(refuses_every_cut_file),
        cmocka_unit_test(keeps_its_contract_whichever_byte_changes),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
