/*
 * A stub jumps through a slot, and the slot's relocation names the function. Reading the jump works
 * with any linker's order of stubs, and with lazy binding or without.
 */
#include "host/symbols/plt.h"

#include <inttypes.h>
#include <string.h>

#include "host/symbols/image.h"

enum {
    STUB_SIZE = 16,
    SHORT_STUB_SIZE = 8,
    /* The jump is an opcode, a way of addressing, and 32 bits. */
    JUMP_OPCODE = 0xff,
    JUMP_DIRECT = 0x25,   /* from the next instruction; on i386, from 0 */
    JUMP_FROM_EBX = 0xa3, /* on i386, where EBX holds the address of the slots' table */
    JUMP_SIZE = 6,
};

struct plt {
    Elf *elf;
    GStringChunk *strings;
    uint64_t table;    /* the address of .got.plt, or else of .got */
    GHashTable *slots; /* from a slot's address to its stub's name */
};

static const char *section_name(Elf *elf, const GElf_Shdr *header)
{
    size_t names = 0;

    (void)elf_getshdrstrndx(elf, &names);
    return elf_strptr(elf, names, header->sh_name) ?: "";
}

static bool get_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
    GElf_Rel plain;

    if (gelf_getrela(data, index, relocation))
        return true;
    if (!gelf_getrel(data, index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}

static void read_slots(struct plt *plt, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Scn *symbols = elf_getscn(plt->elf, header->sh_link);
    Elf_Data *data = elf_getdata(section, nullptr);
    GElf_Shdr table;
    GElf_Rela relocation;
    GElf_Sym symbol;

    for (int i = 0; gelf_getshdr(symbols, &table) && get_relocation(data, i, &relocation); i++) {
        const int index = (int)GELF_R_SYM(relocation.r_info);
        const char *name = index != 0 && gelf_getsym(elf_getdata(symbols, nullptr), index, &symbol)
                               ? elf_strptr(plt->elf, table.sh_link, symbol.st_name)
                               : nullptr;

        /* A function of the same file that is chosen at run time has only an address. */
        if (!name && GELF_R_TYPE(relocation.r_info) != R_X86_64_IRELATIVE)
            continue;
        g_hash_table_insert(plt->slots, GSIZE_TO_POINTER(relocation.r_offset),
                            name ? g_strdup_printf("%.*s@plt", SYMBOL_NAME_MAX, name)
                                 : g_strdup_printf("*ABS*+%#" PRIx64 "@plt", relocation.r_addend));
    }
}

/* Other instructions may come before the jump, as ENDBR does. */
static const char *name_stub(const struct plt *plt, const uint8_t *code, uint64_t address,
                             size_t size)
{
    for (size_t at = 0; at + JUMP_SIZE <= size; at++) {
        const uint8_t addressing = code[at + 1];
        int32_t offset;

        if (code[at] != JUMP_OPCODE || (addressing != JUMP_DIRECT && addressing != JUMP_FROM_EBX))
            continue;
        memcpy(&offset, code + at + JUMP_SIZE - sizeof offset, sizeof offset);

        const uint64_t slot =
            gelf_getclass(plt->elf) == ELFCLASS64
                ? address + at + JUMP_SIZE + offset
                : (uint32_t)(offset + (addressing == JUMP_DIRECT ? 0 : plt->table));

        return g_hash_table_lookup(plt->slots, GSIZE_TO_POINTER(slot));
    }
    return nullptr;
}

static void read_stubs(const struct plt *plt, Elf_Scn *section, const GElf_Shdr *header,
                       GArray *symbols)
{
    const size_t size = header->sh_entsize == SHORT_STUB_SIZE ? SHORT_STUB_SIZE : STUB_SIZE;
    const Elf_Data *data = elf_getdata(section, nullptr);

    for (size_t at = 0; data && data->d_buf && at + size <= data->d_size; at += size) {
        const uint64_t start = header->sh_addr + at;
        const char *name = name_stub(plt, (const uint8_t *)data->d_buf + at, start, size);

        if (name) {
            const struct object_symbol stub = {start, size, start + size,
                                               g_string_chunk_insert_const(plt->strings, name)};

            g_array_append_val(symbols, stub);
        }
    }
}

void plt_read_symbols(Elf *elf, GStringChunk *strings, GArray *symbols)
{
    g_autoptr(GHashTable) slots = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    struct plt plt = {elf, strings, .slots = slots};
    GElf_Shdr header;

    for (Elf_Scn *section = elf_nextscn(elf, nullptr); gelf_getshdr(section, &header);
         section = elf_nextscn(elf, section)) {
        const char *name = section_name(elf, &header);

        if ((header.sh_type == SHT_RELA || header.sh_type == SHT_REL) &&
            (header.sh_flags & SHF_ALLOC))
            read_slots(&plt, section, &header);
        if (g_str_equal(name, ".got.plt") || (g_str_equal(name, ".got") && plt.table == 0))
            plt.table = header.sh_addr;
    }
    for (Elf_Scn *section = elf_nextscn(elf, nullptr); gelf_getshdr(section, &header);
         section = elf_nextscn(elf, section)) {
        if (g_str_has_prefix(section_name(elf, &header), ".plt"))
            read_stubs(&plt, section, &header, symbols);
    }
}
