/* Wraps the sections in an ELF file, in memory. */
#include "host/symbols/sections.h"

#include <libelf.h>

#include "host/symbols/lines.h"

enum {
    /* Sections may overlap, and each is copied. */
    FILE_SIZE_MAX = 1 << 30
};

struct loose_section {
    const char *name;
    struct bp_bytes bytes;
};

struct loose_sections {
    GArray *list;
    size_t size;
    GByteArray *file; /* nullptr until it is needed */
    Elf *elf;
    Dwarf *dwarf;
};

struct loose_sections *loose_sections_new(void)
{
    struct loose_sections *sections = g_new0(struct loose_sections, 1);

    sections->list = g_array_new(false, false, sizeof(struct loose_section));
    return sections;
}

void loose_sections_free(struct loose_sections *sections)
{
    dwarf_end(sections->dwarf);
    elf_end(sections->elf);
    g_clear_pointer(&sections->file, g_byte_array_unref);
    g_array_unref(sections->list);
    g_free(sections);
}

void loose_sections_add(struct loose_sections *sections, const char *name, struct bp_bytes bytes)
{
    sections->size += bytes.size;
    if (sections->size <= FILE_SIZE_MAX)
        g_array_append_val(sections->list, ((struct loose_section){name, bytes}));
}

/* The file's header, the sections' headers, their bytes, and then their names. */
static GByteArray *wrap_in_elf(const GArray *list)
{
    const unsigned count = list->len + 2;
    const Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_shoff = sizeof header,
        .e_ehsize = sizeof header,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = count,
        .e_shstrndx = count - 1,
    };
    g_autoptr(GArray) headers = g_array_new(false, true, sizeof(Elf64_Shdr));
    Elf64_Shdr *table = (Elf64_Shdr *)g_array_set_size(headers, count)->data;
    g_autoptr(GString) names = g_string_new_len("", 1);
    GByteArray *file =
        g_byte_array_set_size(g_byte_array_new(), sizeof header + count * sizeof *table);

    for (guint i = 0; i < list->len; i++) {
        const struct loose_section *section = &g_array_index(list, struct loose_section, i);

        table[i + 1] = (Elf64_Shdr){names->len, SHT_PROGBITS, .sh_offset = file->len,
                                    .sh_size = section->bytes.size};
        g_string_append_len(names, section->name, (gssize)strlen(section->name) + 1);
        g_byte_array_append(file, section->bytes.data, section->bytes.size);
    }
    table[count - 1] = (Elf64_Shdr){0, SHT_STRTAB, .sh_offset = file->len, .sh_size = names->len};
    g_byte_array_append(file, (const guint8 *)names->str, names->len);
    memcpy(file->data, &header, sizeof header);
    memcpy(file->data + sizeof header, table, count * sizeof *table);
    return file;
}

Dwarf *loose_sections_dwarf(struct loose_sections *sections)
{
    if (!sections->file) {
        (void)elf_version(EV_CURRENT);
        sections->file = wrap_in_elf(sections->list);
        sections->elf = elf_memory((char *)sections->file->data, sections->file->len);
        sections->dwarf =
            sections->elf ? dwarf_begin_elf(sections->elf, DWARF_C_READ, nullptr) : nullptr;
    }
    return sections->dwarf;
}

/* A function that the linker dropped is left at address 0. */
static int add_function(Dwarf_Die *function, void *symbols)
{
    const char *name = lines_function_name(function);
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;

    for (ptrdiff_t at = 0; name && (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;) {
        if (start != 0 && start < end)
            g_array_append_val(symbols, ((struct object_symbol){start, end - start, end, name}));
    }
    return DWARF_CB_OK;
}

void loose_sections_read_functions(struct loose_sections *sections, GArray *symbols)
{
    Dwarf *dwarf = loose_sections_dwarf(sections);
    Dwarf_CU *unit = nullptr;
    Dwarf_Die root;

    while (dwarf && dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &root, nullptr) == 0)
        (void)dwarf_getfuncs(&root, add_function, symbols, 0);
}
