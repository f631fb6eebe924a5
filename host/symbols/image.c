/* Addresses and symbols within one image. */
#include <string.h>

#include "host/symbols/registry.h"

static const GArray *segments_of(struct image *image)
{
    if (!image->segments)
        (void)image_find_files(image);
    return image->segments;
}

bool image_contains(struct image *image, uint64_t address)
{
    const GArray *segments = segments_of(image);

    for (guint i = 0; segments && i < segments->len; i++) {
        const struct segment *segment = &g_array_index(segments, struct segment, i);

        if (address - segment->address < segment->size)
            return true;
    }
    return false;
}

static bool address_of_offset(struct image *image, uint64_t offset, uint64_t *own)
{
    const GArray *segments = segments_of(image);
    bool found = false;

    *own = offset;
    for (guint i = 0; segments && i < segments->len; i++) {
        const struct segment *segment = &g_array_index(segments, struct segment, i);
        const uint64_t within = offset - segment->offset;

        if (within >= segment->size)
            continue;
        *own = segment->address + within;
        found = true;
        /* Zeroed data has no bytes in the file, so a later segment may have the same offsets. */
        if (within < segment->file_size)
            break;
    }
    return found || !segments;
}

bool image_address(struct image *image, uint64_t address, uint64_t offset, uint64_t *own)
{
    if (image->owner->trust_offsets && address_of_offset(image, offset, own))
        return true;
    /* Until its file has been found, neither its placement nor `fixed` is known. */
    if (!image->segments)
        (void)image_find_files(image);
    if (image->placement == PLACED_BY_ADDRESS || (image->fixed && image_contains(image, address))) {
        *own = address - image->bias;
        return true;
    }
    return address_of_offset(image, offset, own);
}

bool image_goes_by_offset(struct image *image)
{
    return segments_of(image) && image->placement != PLACED_BY_ADDRESS && !image->fixed;
}

void image_place(struct image *image, enum placement placement, uint64_t bias)
{
    if (placement == PLACED_BY_MAPS)
        return;
    if (image->placement == PLACED_BY_MAPS)
        g_ptr_array_add(image->owner->placed, image);
    image->placement = placement;
    image->bias = bias;
}

/* Zero for a symbol that overlaps the wanted range. */
static int locate_range(const void *element, const void *key)
{
    const struct symbol *symbol = element;
    const struct object_symbol *wanted = key;

    if (wanted->start < symbol->start)
        return symbol->start - wanted->start < wanted->size ? 0 : -1;
    return wanted->start - symbol->start >= symbol->size;
}

struct symbol *image_add_symbol(struct image *image, const struct object_symbol *symbol,
                                GArray *hints)
{
    struct images *images = image->owner;

    if (symbol->size == 0 || g_tree_search(image->symbols, locate_range, symbol)) {
        if (hints)
            g_array_unref(hints);
        return nullptr;
    }

    struct symbol *added = g_new(struct symbol, 1);

    *added = (struct symbol){
        .id = images->symbols->len,
        .data = symbol->data,
        .image = image,
        .start = symbol->start,
        .size = symbol->size,
        .raw_name = g_string_chunk_insert_len(images->strings, symbol->name,
                                              (gssize)strnlen(symbol->name, SYMBOL_NAME_MAX)),
        .hints = hints,
    };
    g_ptr_array_add(images->symbols, added);
    g_tree_insert(image->symbols, added, added);
    return added;
}

static struct symbol *search_symbol(struct image *image, uint64_t address)
{
    const struct object_symbol wanted = {.start = address, .size = 1};
    struct symbol *known = g_tree_search(image->symbols, locate_range, &wanted);

    if (known || !image_find_files(image))
        return known;

    const struct object_symbol *found = object_symbol_at(image->names, address);

    /* A separate debug file does not know the stubs. */
    if (!found && image->code && image->code != image->names)
        found = object_symbol_at(image->code, address);
    return found ? image_add_symbol(image, found, nullptr) : nullptr;
}

struct symbol *image_symbol_at(struct image *image, uint64_t address)
{
    struct symbol **recent = &image->owner->recent[address / RECENT_STEP % RECENT_SYMBOLS];
    struct symbol *symbol = *recent;

    if (symbol && symbol->image == image && address - symbol->start < symbol->size)
        return symbol;
    symbol = search_symbol(image, address);
    if (symbol)
        *recent = symbol;
    return symbol;
}

const char *symbol_name(const struct symbol *symbol)
{
    if (!symbol->name)
        ((struct symbol *)symbol)->name =
            registry_keep(symbol->image->owner, demangle(symbol->raw_name));
    return symbol->name;
}

static bool ask_for_hint(struct object *object, uint64_t address, enum return_hint *hint,
                         uint64_t *end)
{
    return object && object->format->return_hint &&
           object->format->return_hint(object, address, hint, end);
}

static void read_hints(const struct symbol *symbol, GArray *hints)
{
    const struct image *image = symbol->image;
    const uint64_t size = MIN(symbol->size, UINT32_MAX);
    enum return_hint last = RETURN_IN_FRAME;
    uint64_t offset = 0;

    while (offset < size && hints->len < SYMBOL_HINTS_MAX) {
        const uint64_t address = symbol->start + offset;
        enum return_hint hint;
        uint64_t end;

        if (!ask_for_hint(image->code, address, &hint, &end) &&
            !ask_for_hint(image->names, address, &hint, &end)) {
            /* With no tables, only the first instruction is certain: a call has just led there. */
            hint = offset == 0 ? RETURN_IN_WORD0 : RETURN_IN_FRAME;
            end = offset == 0 ? address + 1 : symbol->start + size;
        }
        if (hint != last)
            g_array_append_vals(hints, &(struct hint_range){(uint32_t)offset, hint}, 1);
        last = hint;
        offset = end - symbol->start;
    }
    /* Where the list is cut short, its last entry covers all the rest, and must be the safe one. */
    if (offset < size)
        g_array_index(hints, struct hint_range, hints->len - 1).hint = RETURN_IN_FRAME;
}

const GArray *symbol_hints(const struct symbol *symbol)
{
    if (!symbol->hints) {
        ((struct symbol *)symbol)->hints = g_array_new(false, false, sizeof(struct hint_range));
        if (!symbol->data && image_find_files(symbol->image))
            read_hints(symbol, symbol->hints);
    }
    return symbol->hints;
}
