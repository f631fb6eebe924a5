/* What every kind of object file has in common. */
#include "host/symbols/object.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "host/base/error.h"
#include "host/base/sorted.h"
#include "host/symbols/lines.h"
#include "host/symbols/listing.h"
#include "host/symbols/pe.h"

static const struct object_format *const formats[] = {&elf_format, &pe_format, &listing_format};

static struct object *open_as(const struct object_format *format, const char *path, int file)
{
    struct object *object = g_new0(struct object, 1);

    object->format = format;
    object->path = g_canonicalize_filename(path, nullptr);
    object->segments = g_array_new(false, false, sizeof(struct segment));
    if (format->open(object, file))
        return object;
    object_close(object);
    return nullptr;
}

static struct object *open_as_any(const char *path, const struct object_format *const *choices,
                                  size_t count, GError **error)
{
    struct object *object = nullptr;
    struct stat status;

    /* A recording may name any path, and merely opening a device or a FIFO can act, or hang. */
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        (void)refuse(error, "%s is not a regular file (give an ELF file)", path);
        return nullptr;
    }

    const int file = open(path, O_RDONLY | O_CLOEXEC);

    if (file < 0) {
        (void)refuse(error, "cannot open %s: %s", path, g_strerror(errno));
        return nullptr;
    }
    for (size_t i = 0; !object && i < count; i++)
        object = open_as(choices[i], path, file);
    close(file);
    if (!object)
        (void)refuse(error,
                     "%s is not a linked x86 program (give an ELF or PE file, or a System.map)",
                     path);
    return object;
}

struct object *object_open(const char *path, GError **error)
{
    return open_as_any(path, formats, G_N_ELEMENTS(formats), error);
}

struct object *object_open_as(const char *path, const struct object_format *format, GError **error)
{
    return open_as_any(path, &format, 1, error);
}

void object_close(struct object *object)
{
    lines_free(object->lines);
    object->format->close(object);
    if (object->symbols)
        g_array_unref(object->symbols);
    g_array_unref(object->segments);
    g_free(object->path);
    g_free(object);
}

struct object *object_detach(struct object *object, uint64_t *allowance)
{
    const struct bp_bytes bytes = object->format->contents(object);
    const int file = bytes.size <= *allowance ? memfd_create("image", MFD_CLOEXEC) : -1;
    struct object *copy = nullptr;

    if (file < 0)
        return object;
    if (write(file, bytes.data, bytes.size) == (ssize_t)bytes.size)
        copy = open_as(object->format, object->path, file);
    close(file);
    if (!copy)
        return object;
    *allowance -= bytes.size;
    object_close(object);
    return copy;
}

/* GCC gives a constrained template two names, of which libiberty reads only the older form. */
static bool stays_mangled(const char *name)
{
    g_autofree char *shown = g_str_has_prefix(name, "_Z") ? demangle(name) : nullptr;

    return shown && g_str_has_prefix(shown, "_Z");
}

/* By address; of aliases, the one that a person would have written comes first. */
static int compare_symbols(const void *left, const void *right)
{
    const struct object_symbol *a = left;
    const struct object_symbol *b = right;

    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if ((a->size == 0) != (b->size == 0))
        return a->size == 0 ? 1 : -1;
    if (a->rank != b->rank)
        return b->rank - a->rank;

    const int underscores = (int)strspn(a->name, "_") - (int)strspn(b->name, "_");

    if (underscores != 0)
        return underscores;

    const int mangled = stays_mangled(a->name) - stays_mangled(b->name);

    return mangled != 0 ? mangled : strcmp(a->name, b->name);
}

/* Drops aliases and labels inside a function, and gives every other label a size. */
static void settle(GArray *array)
{
    struct object_symbol *symbols = (struct object_symbol *)array->data;
    guint kept = 0;

    for (guint i = 0; i < array->len; i++) {
        if (kept == 0 ||
            symbols[i].start - symbols[kept - 1].start >= MAX(symbols[kept - 1].size, 1))
            symbols[kept++] = symbols[i];
    }
    for (guint i = 0; i < kept; i++) {
        const uint64_t next = i + 1 < kept ? symbols[i + 1].start : UINT64_MAX;

        if (symbols[i].size == 0)
            symbols[i].size = MIN(next, symbols[i].limit) - symbols[i].start;
        symbols[i].size = MIN(symbols[i].size, next - symbols[i].start);
    }
    g_array_set_size(array, kept);
}

const GArray *object_symbols(struct object *object)
{
    if (!object->symbols) {
        object->symbols = g_array_new(false, false, sizeof(struct object_symbol));
        object->format->read_symbols(object, object->symbols);
        g_array_sort(object->symbols, compare_symbols);
        settle(object->symbols);
    }
    return object->symbols;
}

const struct object_symbol *object_symbol_at(struct object *object, uint64_t address)
{
    const struct object_symbol *symbol =
        sorted_floor(object_symbols(object), struct object_symbol, start, address);

    return symbol && address - symbol->start < symbol->size ? symbol : nullptr;
}

struct bp_bytes object_bytes_at(struct object *object, uint64_t address)
{
    if (!object->has_code)
        return (struct bp_bytes){};

    const struct bp_bytes file = object->format->contents(object);

    for (guint i = 0; i < object->segments->len; i++) {
        const struct segment *segment = &g_array_index(object->segments, struct segment, i);
        const uint64_t within = address - segment->address;

        if (within < segment->file_size && segment->offset <= file.size &&
            segment->file_size <= file.size - segment->offset)
            return (struct bp_bytes){(const uint8_t *)file.data + segment->offset + within,
                                     segment->file_size - within};
    }
    return (struct bp_bytes){};
}

struct build_id object_identity(struct object *object)
{
    if (object->build_id.size != 0)
        return object->build_id;

    uint32_t checksum = object->has_code ? 0 : object_checksum(object);

    for (guint i = 0; i < object->segments->len; i++) {
        const struct bp_bytes bytes =
            object_bytes_at(object, g_array_index(object->segments, struct segment, i).address);

        if (bytes.size != 0)
            checksum = (uint32_t)crc32_z(checksum, bytes.data, bytes.size);
    }
    return build_id_of((struct bp_bytes){&checksum, sizeof checksum});
}

uint32_t object_checksum(struct object *object)
{
    const struct bp_bytes file =
        object->format->contents ? object->format->contents(object) : (struct bp_bytes){};

    return (uint32_t)crc32_z(0, file.data, file.size);
}

struct build_id build_id_of(struct bp_bytes bytes)
{
    struct build_id id = {.size = (uint32_t)MIN(bytes.size, sizeof id.bytes)};

    if (id.size != 0)
        memcpy(id.bytes, bytes.data, id.size);
    return id;
}

/* Sizes are left out, as perf pads a short id with zeros. */
bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

char *build_id_text(const struct build_id *id)
{
    GString *text = g_string_new(nullptr);

    for (uint32_t i = 0; i < id->size; i++)
        g_string_append_printf(text, "%02x", id->bytes[i]);
    return g_string_free(text, false);
}
