/* The ELF reader. Headers are copied out of the file, which need not be aligned. */
#include "kernel/os/elf.h"

#include <elf.h>

#include "boards/layout.h"
#include "kernel/os/abi.h"
#include "kernel/os/program_note.h"

static bool lies_within(uint64_t start, uint64_t size, uint64_t limit)
{
    return start <= limit && size <= limit - start;
}

static uint64_t padded(uint32_t size)
{
    return ((uint64_t)size + 3) & ~UINT64_C(3);
}

static struct bp_bytes find_note(struct bp_bytes notes, struct bp_bytes owner, uint32_t type)
{
    const uint8_t *bytes = notes.data;
    Elf64_Nhdr note;

    for (uint64_t at = 0; lies_within(at, sizeof note, notes.size);) {
        const uint8_t *name = bytes + at + sizeof note;

        __builtin_memcpy(&note, bytes + at, sizeof note);
        at += sizeof note + padded(note.n_namesz);
        if (!lies_within(at, note.n_descsz, notes.size))
            break;
        if (note.n_type == type && note.n_namesz == owner.size &&
            __builtin_memcmp(name, owner.data, owner.size) == 0)
            return (struct bp_bytes){bytes + at, note.n_descsz};
        at += padded(note.n_descsz);
    }
    return (struct bp_bytes){};
}

struct bp_bytes elf_find_build_id(struct bp_bytes notes)
{
    return find_note(notes, (struct bp_bytes){ELF_NOTE_GNU, sizeof ELF_NOTE_GNU}, NT_GNU_BUILD_ID);
}

static bool has_our_mark(struct bp_bytes notes)
{
    const struct bp_bytes owner = {PROGRAM_NOTE_NAME, sizeof PROGRAM_NOTE_NAME};
    const uint32_t version = PROGRAM_ABI_VERSION;
    struct bp_bytes mark = find_note(notes, owner, PROGRAM_NOTE_TYPE);

    return mark.size == sizeof version && __builtin_memcmp(mark.data, &version, mark.size) == 0;
}

static bool read_header(struct bp_bytes file, Elf64_Ehdr *header)
{
    if (file.size < sizeof *header)
        return false;
    __builtin_memcpy(header, file.data, sizeof *header);
    return __builtin_memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_type == ET_EXEC &&
           header->e_machine == EM_X86_64 && header->e_phentsize == sizeof(Elf64_Phdr) &&
           lies_within(header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), file.size);
}

static bool add_segment(struct program *program, const Elf64_Phdr *load)
{
    uint64_t lowest = USER_START;

    if (program->segment_count > 0) {
        const struct segment *last = &program->segments[program->segment_count - 1];

        lowest = page_round_up(last->start + last->size);
    }
    if (program->segment_count == PROGRAM_MAX_SEGMENTS || load->p_filesz > load->p_memsz ||
        load->p_vaddr < lowest || !lies_within(load->p_vaddr, load->p_memsz, USER_HEAP_END))
        return false;
    program->segments[program->segment_count++] = (struct segment){
        .start = load->p_vaddr,
        .size = load->p_memsz,
        .file_offset = load->p_offset,
        .file_size = load->p_filesz,
        .writable = load->p_flags & PF_W,
    };
    return true;
}

bool elf_read_program(struct bp_bytes file, struct program *program)
{
    const uint8_t *bytes = file.data;
    bool marked = false;
    bool entry_is_mapped = false;
    Elf64_Ehdr header;

    if (!read_header(file, &header))
        return false;
    *program = (struct program){.entry = header.e_entry};
    for (unsigned i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr part;

        __builtin_memcpy(&part, bytes + header.e_phoff + i * sizeof part, sizeof part);
        if (part.p_type == PT_INTERP || !lies_within(part.p_offset, part.p_filesz, file.size))
            return false;
        if (part.p_type == PT_LOAD && part.p_memsz > 0) {
            if (!add_segment(program, &part))
                return false;
            entry_is_mapped |= header.e_entry - part.p_vaddr < part.p_memsz;
        } else if (part.p_type == PT_NOTE) {
            struct bp_bytes notes = {bytes + part.p_offset, part.p_filesz};

            marked |= has_our_mark(notes);
            if (program->build_id.size == 0)
                program->build_id = elf_find_build_id(notes);
        }
    }
    return marked && entry_is_mapped;
}
