/* ELF files, of 32 and 64 bits, through elfutils. */
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/symbols/object.h"
#include "host/symbols/plt.h"

enum {
    DWARF_ESP = 4, /* the stack pointer's number, in each ABI */
    DWARF_RSP = 7,
    DWARF_RIP = 16, /* of the return address on x86-64 */
    SEGMENTS_MAX = 256,
};

struct elf_file {
    Elf *elf;
    struct stat status;
    Elf_Scn *symbol_table;
    Elf_Scn *far_indexes; /* of the symbols' sections, where 16 bits are too few */
    GStringChunk *stub_names;
    bool dwarf_tried;
    Dwarf *dwarf;
    bool unwind_tried;
    Dwarf_CFI *unwind; /* .eh_frame */
};

static void read_segments(struct object *object, Elf *elf)
{
    GElf_Phdr header;

    for (int i = 0; i < SEGMENTS_MAX && gelf_getphdr(elf, i, &header); i++) {
        const struct segment segment = {header.p_vaddr, header.p_memsz, header.p_offset,
                                        header.p_filesz};

        if (header.p_type == PT_LOAD && segment.size != 0)
            g_array_append_val(object->segments, segment);
    }
}

static void survey_sections(struct object *object, struct elf_file *file)
{
    size_t names = 0;
    GElf_Shdr header;

    (void)elf_getshdrstrndx(file->elf, &names);
    object->has_code = true;
    for (Elf_Scn *section = elf_nextscn(file->elf, nullptr); gelf_getshdr(section, &header);
         section = elf_nextscn(file->elf, section)) {
        const char *name = elf_strptr(file->elf, names, header.sh_name);

        if (header.sh_type == SHT_SYMTAB || (header.sh_type == SHT_DYNSYM && !object->has_names))
            file->symbol_table = section;
        if (header.sh_type == SHT_SYMTAB)
            object->has_names = true;
        if (header.sh_type == SHT_SYMTAB_SHNDX)
            file->far_indexes = section;
        /* A separate debug file keeps the headers of the code, and none of its bytes. */
        if (header.sh_type == SHT_NOBITS && g_strcmp0(name, ".text") == 0)
            object->has_code = false;
        if (g_strcmp0(name, ".debug_line") == 0 || g_strcmp0(name, ".zdebug_line") == 0)
            object->has_lines = true;
    }
}

static bool open_elf(struct object *object, int descriptor)
{
    struct elf_file *file = g_new0(struct elf_file, 1);
    GElf_Ehdr header;
    const void *id;

    object->state = file;
    file->stub_names = g_string_chunk_new(BUFSIZ);
    (void)elf_version(EV_CURRENT);
    file->elf = elf_begin(descriptor, ELF_C_READ_MMAP, nullptr);
    if (fstat(descriptor, &file->status) != 0 || !gelf_getehdr(file->elf, &header) ||
        elf_cntl(file->elf, ELF_C_FDREAD) != 0 ||
        (header.e_machine != EM_X86_64 && header.e_machine != EM_386) ||
        (header.e_type != ET_EXEC && header.e_type != ET_DYN))
        return false;

    const ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);

    if (id_size > 0)
        object->build_id = build_id_of((struct bp_bytes){id, (size_t)id_size});
    object->bits = header.e_machine == EM_386 ? 32 : 64;
    object->entry = header.e_entry;
    object->fixed = header.e_type == ET_EXEC;
    object->debug_link = dwelf_elf_gnu_debuglink(file->elf, &object->debug_link_checksum);
    read_segments(object, file->elf);
    survey_sections(object, file);
    return true;
}

static void close_elf(struct object *object)
{
    struct elf_file *file = object->state;

    if (file->unwind)
        dwarf_cfi_end(file->unwind);
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    g_string_chunk_free(file->stub_names);
    g_free(file);
}

/* Takes functions, variables, and the untyped labels of assembly code. */
static bool convert_symbol(Elf *elf, const GElf_Sym *raw, GElf_Word far_index,
                           struct object_symbol *symbol)
{
    const int type = GELF_ST_TYPE(raw->st_info);
    const int binding = GELF_ST_BIND(raw->st_info);
    const size_t index = raw->st_shndx < SHN_LORESERVE ? raw->st_shndx : far_index;
    GElf_Shdr section;

    if (index == SHN_UNDEF || !gelf_getshdr(elf_getscn(elf, index), &section) ||
        !(section.sh_flags & SHF_ALLOC) || raw->st_value - section.sh_addr >= section.sh_size)
        return false;

    const bool function = type == STT_FUNC || type == STT_GNU_IFUNC;
    const bool label = type == STT_NOTYPE && (section.sh_flags & SHF_EXECINSTR);

    symbol->start = raw->st_value;
    symbol->size = raw->st_size;
    symbol->limit = section.sh_addr + section.sh_size;
    symbol->data = type == STT_OBJECT;
    symbol->untyped = label;
    symbol->rank = (uint8_t)(4 * !label + 2 * (binding != STB_WEAK) + (binding == STB_GLOBAL));
    return function || label || (symbol->data && symbol->size != 0);
}

static void read_symbols(struct object *object, GArray *symbols)
{
    const struct elf_file *file = object->state;
    GElf_Shdr table;
    GElf_Sym raw;
    GElf_Word far_index;

    plt_read_symbols(file->elf, file->stub_names, symbols);
    if (!gelf_getshdr(file->symbol_table, &table))
        return;

    Elf_Data *data = elf_getdata(file->symbol_table, nullptr);
    Elf_Data *far_indexes = elf_getdata(file->far_indexes, nullptr);

    for (int i = 0; gelf_getsymshndx(data, far_indexes, i, &raw, &far_index); i++) {
        struct object_symbol symbol = {.name = elf_strptr(file->elf, table.sh_link, raw.st_name)};

        if (symbol.name && symbol.name[0] != '\0' && !g_str_has_prefix(symbol.name, ".L") &&
            convert_symbol(file->elf, &raw, far_index, &symbol))
            g_array_append_val(symbols, symbol);
    }
}

/*
 * libdw finds dwz's and split files from the descriptor's folder, and none was kept: a folder of
 * images may have thousands. So the file is opened again, unless another has taken its place.
 */
static Dwarf *begin_dwarf(const struct object *object, const struct elf_file *file)
{
    const int descriptor = open(object->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat now;
    Dwarf *dwarf;

    if (descriptor >= 0 && fstat(descriptor, &now) == 0 && now.st_dev == file->status.st_dev &&
        now.st_ino == file->status.st_ino) {
        dwarf = dwarf_begin(descriptor, DWARF_C_READ);
        (void)elf_cntl(dwarf_getelf(dwarf), ELF_C_FDREAD);
    } else {
        dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, nullptr);
    }
    if (descriptor >= 0)
        close(descriptor);
    return dwarf;
}

static Dwarf *dwarf_of(struct object *object)
{
    struct elf_file *file = object->state;

    if (!file->dwarf_tried)
        file->dwarf = begin_dwarf(object, file);
    file->dwarf_tried = true;
    return file->dwarf;
}

static Dwarf_Frame *frame_at(struct object *object, uint64_t address)
{
    struct elf_file *file = object->state;
    Dwarf_Frame *frame;

    if (!file->unwind_tried)
        file->unwind = dwarf_getcfi_elf(file->elf);
    file->unwind_tried = true;
    if (dwarf_cfi_addrframe(file->unwind, address, &frame) == 0 ||
        dwarf_cfi_addrframe(dwarf_getcfi(dwarf_of(object)), address, &frame) == 0)
        return frame;
    return nullptr;
}

/* The return address lies just below the CFA. If that follows the stack pointer, so does it. */
static enum return_hint hint_of(Dwarf_Frame *frame, int return_register)
{
    /* Not by the header: a 64-bit kernel is often copied to ELF32, for a Multiboot loader. */
    const bool wide = return_register == DWARF_RIP;
    const unsigned word = wide ? sizeof(uint64_t) : sizeof(uint32_t);
    Dwarf_Op room[3];
    Dwarf_Op *rule;
    size_t length;

    /* The outermost function has none. */
    if (dwarf_frame_register(frame, return_register, room, &rule, &length) != 0 || length == 0)
        return RETURN_IN_FRAME;
    if (dwarf_frame_cfa(frame, &rule, &length) != 0 || length != 1 || rule->atom != DW_OP_bregx ||
        rule->number != (wide ? DWARF_RSP : DWARF_ESP))
        return RETURN_IN_FRAME;
    if (rule->number2 == word)
        return RETURN_IN_WORD0;
    return rule->number2 == 2 * word ? RETURN_IN_WORD1 : RETURN_IN_FRAME;
}

static bool return_hint(struct object *object, uint64_t address, enum return_hint *hint,
                        uint64_t *end)
{
    Dwarf_Frame *frame = frame_at(object, address);

    if (!frame)
        return false;

    const int return_register = dwarf_frame_info(frame, nullptr, end, nullptr);

    *hint = hint_of(frame, return_register);
    free(frame);
    return *end > address;
}

static struct bp_bytes contents(struct object *object)
{
    const struct elf_file *file = object->state;
    struct bp_bytes bytes = {};

    bytes.data = elf_rawfile(file->elf, &bytes.size);
    return bytes;
}

const struct object_format elf_format = {
    .open = open_elf,
    .close = close_elf,
    .read_symbols = read_symbols,
    .return_hint = return_hint,
    .contents = contents,
    .dwarf = dwarf_of,
};
