/* Reads kallsyms: lines of an address, a letter for the kind, a name, and perhaps a module. */
#include "host/perfdata/kallsyms.h"

#include <elf.h>
#include <stdio.h>

#include "host/perfdata/fields.h"
#include "host/symbols/listing.h"

enum {
    LINE_SIZE = 1024
};

uint64_t kallsyms_find(const char *path, const char *name)
{
    FILE *const file = fopen(path, "re");
    struct object_symbol symbol;
    char line[LINE_SIZE];
    uint64_t address = 0;

    if (!file)
        return 0;
    while (!address && fgets(line, sizeof line, file)) {
        if (listing_parse_line(line, &symbol) && g_str_equal(symbol.name, name))
            address = symbol.start;
    }
    fclose(file);
    return address;
}

static bool open_list(struct object *object, int file)
{
    (void)file;
    object->bits = 64;
    object->has_names = true;
    return true;
}

static void close_list(struct object *object)
{
    g_free(object->state);
}

static void read_list(struct object *object, GArray *symbols)
{
    char *rest = nullptr;

    (void)g_file_get_contents(object->path, &rest, nullptr, nullptr);
    object->state = rest;
    while (rest) {
        struct object_symbol symbol;

        if (listing_parse_line(strsep(&rest, "\n"), &symbol))
            g_array_append_val(symbols, symbol);
    }
}

struct object *kallsyms_open(const char *path)
{
    static const struct object_format format = {open_list, close_list, read_list};

    return object_open_as(path, &format, nullptr);
}

struct part {
    struct object *list;
    uint64_t start;
    uint64_t size;
};

static void read_part(struct object *object, GArray *symbols)
{
    const struct part *const part = object->state;
    const GArray *const all = object_symbols(part->list);

    for (uint32_t i = 0; i < all->len; i++) {
        const struct object_symbol *const symbol = &g_array_index(all, struct object_symbol, i);

        if (symbol->start - part->start < part->size)
            g_array_append_vals(symbols, symbol, 1);
    }
}

struct object *kallsyms_open_part(struct object *list, uint64_t start, uint64_t size)
{
    static const struct object_format format = {open_list, close_list, read_part};
    struct object *const object = object_open_as(list->path, &format, nullptr);

    if (object)
        object->state = g_memdup2(&(struct part){list, start, size}, sizeof(struct part));
    return object;
}

static struct bp_bytes take_padded(struct fields *fields, uint32_t size)
{
    const struct bp_bytes bytes = fields_bytes(fields, size);

    fields_bytes(fields, -size % sizeof(Elf64_Word));
    return bytes;
}

struct build_id running_kernel_build_id(void)
{
    g_autofree char *notes = nullptr;
    size_t size = 0;

    (void)g_file_get_contents("/sys/kernel/notes", &notes, &size, nullptr);
    for (struct fields fields = {(const uint8_t *)notes, size}; fields.left;) {
        Elf64_Nhdr header;

        fields_copy(&fields, &header, sizeof header);

        const struct bp_bytes owner = take_padded(&fields, header.n_namesz);
        const struct bp_bytes body = take_padded(&fields, header.n_descsz);

        if (header.n_type == NT_GNU_BUILD_ID && owner.size == sizeof ELF_NOTE_GNU &&
            !memcmp(owner.data, ELF_NOTE_GNU, owner.size))
            return build_id_of(body);
    }
    return (struct build_id){};
}
