/* Reads the headers, sections and symbols of a PE file. No length or offset in it is trusted. */
#include "host/symbols/pe.h"

#include <unistd.h>

#include "host/symbols/sections.h"

enum {
    HEADER_POINTER_AT = 0x3c,
    MACHINE_I386 = 0x14c,
    MACHINE_AMD64 = 0x8664,
    SECTION_CODE = 1 << 5,
    SECTION_EXECUTABLE = 1 << 29,
    SECTIONS_MAX = 256,
    CLASS_EXTERNAL = 2,
    CLASS_STATIC = 3,
    CLASS_LABEL = 6,
    TYPE_FUNCTION = 0x20,
    SHORT_NAME_SIZE = 8,
    NAME_SIZE_MAX = 4096,
};

struct __attribute__((packed)) pe_header {
    char signature[4];
    uint16_t machine, section_count;
    uint32_t time, symbols_offset, symbol_count;
    uint16_t optional_size, flags;
    /* The start of the optional header. */
    uint16_t magic, linker;
    uint32_t sizes[3], entry, code_base;
    union {
        uint64_t wide;
        uint32_t narrow[2]; /* the base of the data comes first */
    } base;
};

struct pe_section {
    char name[SHORT_NAME_SIZE];
    uint32_t size, address, file_size, offset;
    uint32_t unused[3], flags;
};

struct __attribute__((packed)) pe_symbol {
    union {
        char text[SHORT_NAME_SIZE];
        uint32_t far[2]; /* 0, and an offset into the strings */
    } name;
    uint32_t value;
    int16_t section; /* from 1 */
    uint16_t type;
    uint8_t class, auxiliaries;
};

struct pe_file {
    GMappedFile *mapped;
    struct bp_bytes bytes;
    struct pe_header header;
    uint64_t base;
    struct pe_section sections[SECTIONS_MAX];
    GStringChunk *names;
    struct loose_sections *debug;
};

static bool read_at(const struct pe_file *file, uint64_t offset, void *into, size_t size)
{
    if (offset > file->bytes.size || size > file->bytes.size - offset)
        return false;
    memcpy(into, (const uint8_t *)file->bytes.data + offset, size);
    return true;
}

static const char *keep_name(struct pe_file *file, const char *text, size_t most)
{
    return g_string_chunk_insert_len(file->names, text, (gssize)strnlen(text, most));
}

/* The strings follow the symbols. */
static const char *long_name(struct pe_file *file, uint64_t offset)
{
    offset += file->header.symbols_offset +
              (uint64_t)file->header.symbol_count * sizeof(struct pe_symbol);
    if (offset >= file->bytes.size)
        return "";
    return keep_name(file, (const char *)file->bytes.data + offset,
                     MIN(file->bytes.size - offset, NAME_SIZE_MAX));
}

static void add_section(struct object *object, struct pe_file *file,
                        const struct pe_section *section)
{
    const char *name = keep_name(file, section->name, sizeof section->name);
    const uint64_t size = section->size ? section->size : section->file_size;
    const uint64_t offset = MIN(section->offset, file->bytes.size);
    const struct segment segment = {file->base + section->address, size, offset,
                                    MIN(MIN(size, section->file_size), file->bytes.size - offset)};

    if (name[0] == '/')
        name = long_name(file, g_ascii_strtoull(name + 1, nullptr, 10));
    if (g_str_has_prefix(name, ".debug_"))
        loose_sections_add(
            file->debug, name,
            (struct bp_bytes){(const uint8_t *)file->bytes.data + offset, segment.file_size});
    else if (size != 0)
        g_array_append_val(object->segments, segment);
    object->has_lines |= g_str_equal(name, ".debug_line");
    object->has_code |= (section->flags & (SECTION_CODE | SECTION_EXECUTABLE)) && segment.file_size;
}

static bool read_headers(struct object *object, struct pe_file *file)
{
    struct pe_header *header = &file->header;
    uint32_t at;

    if (!read_at(file, HEADER_POINTER_AT, &at, sizeof at) ||
        !read_at(file, at, header, sizeof *header) ||
        memcmp(header->signature, "PE\0", sizeof header->signature) != 0 ||
        (header->machine != MACHINE_I386 && header->machine != MACHINE_AMD64) ||
        header->section_count > SECTIONS_MAX ||
        !read_at(file, at + offsetof(struct pe_header, magic) + header->optional_size,
                 file->sections, header->section_count * sizeof *file->sections))
        return false;
    object->bits = header->machine == MACHINE_I386 ? 32 : 64;
    file->base = object->bits == 32 ? header->base.narrow[1] : header->base.wide;
    object->entry = file->base + header->entry;
    for (unsigned i = 0; i < header->section_count; i++)
        add_section(object, file, &file->sections[i]);
    object->has_names = header->symbol_count != 0 || object->has_lines;
    return object->segments->len != 0;
}

static bool open_pe(struct object *object, int descriptor)
{
    struct pe_file *file = g_new0(struct pe_file, 1);
    char magic[2];

    object->state = file;
    file->names = g_string_chunk_new(NAME_SIZE_MAX);
    file->debug = loose_sections_new();
    if (pread(descriptor, magic, sizeof magic, 0) != sizeof magic ||
        memcmp(magic, "MZ", sizeof magic) != 0)
        return false;
    file->mapped = g_mapped_file_new_from_fd(descriptor, false, nullptr);
    if (!file->mapped)
        return false;
    file->bytes = (struct bp_bytes){g_mapped_file_get_contents(file->mapped),
                                    g_mapped_file_get_length(file->mapped)};
    return read_headers(object, file);
}

static void close_pe(struct object *object)
{
    struct pe_file *file = object->state;

    loose_sections_free(file->debug);
    g_string_chunk_free(file->names);
    g_clear_pointer(&file->mapped, g_mapped_file_unref);
    g_free(file);
}

static bool convert_symbol(struct pe_file *file, const struct pe_symbol *raw,
                           struct object_symbol *symbol)
{
    if (raw->section < 1 || raw->section > file->header.section_count ||
        (raw->class != CLASS_EXTERNAL && raw->class != CLASS_STATIC && raw->class != CLASS_LABEL))
        return false;

    const struct pe_section *section = &file->sections[raw->section - 1];
    const uint64_t start = file->base + section->address;

    *symbol = (struct object_symbol){
        .start = start + raw->value,
        .limit = start + section->size,
        .name = raw->name.far[0] ? keep_name(file, raw->name.text, sizeof raw->name.text)
                                 : long_name(file, raw->name.far[1]),
        /* Being external is no merit: the linker's own marks, such as __end__, all are. */
        .rank = raw->type == TYPE_FUNCTION,
        .data = !(section->flags & (SECTION_CODE | SECTION_EXECUTABLE)),
    };
    /* Each object file's part of a section has a symbol of the section's name. */
    return raw->value < section->size && symbol->name[0] != '\0' && symbol->name[0] != '.';
}

static void read_symbols(struct object *object, GArray *symbols)
{
    struct pe_file *file = object->state;
    struct pe_symbol raw;

    for (uint64_t i = 0;
         i < file->header.symbol_count &&
         read_at(file, file->header.symbols_offset + i * sizeof raw, &raw, sizeof raw);
         i += 1 + raw.auxiliaries) {
        struct object_symbol symbol;

        if (convert_symbol(file, &raw, &symbol))
            g_array_append_val(symbols, symbol);
    }
    if (symbols->len == 0)
        loose_sections_read_functions(file->debug, symbols);
}

static struct bp_bytes contents(struct object *object)
{
    return ((const struct pe_file *)object->state)->bytes;
}

static Dwarf *dwarf_of(struct object *object)
{
    return loose_sections_dwarf(((const struct pe_file *)object->state)->debug);
}

const struct object_format pe_format = {
    .open = open_pe,
    .close = close_pe,
    .read_symbols = read_symbols,
    .contents = contents,
    .dwarf = dwarf_of,
};
