/* Encodes images and symbols, so that a recording needs no other file. */
#include "host/recording/names.h"

#include "host/stream/cursor.h"

enum {
    HINT_BITS = 2,
    PATH_LIMIT = 4096,
    SEGMENTS_LIMIT = 256,
    SYMBOL_OVERHEAD = 192, /* bytes that the tables take for one, beside its name and hints */
    IMAGE_OVERHEAD = 512,
};

static void put_number(GByteArray *content, uint64_t value)
{
    do {
        const uint8_t byte =
            (uint8_t)(value | (value >= CURSOR_VARINT_MORE ? CURSOR_VARINT_MORE : 0));

        g_byte_array_append(content, &byte, 1);
        value >>= CURSOR_VARINT_BITS;
    } while (value != 0);
}

static void put_bytes(GByteArray *content, const void *bytes, size_t size)
{
    put_number(content, size);
    g_byte_array_append(content, bytes, (guint)size);
}

static void put_text(GByteArray *content, const char *text, size_t limit)
{
    text = text ?: "";
    put_bytes(content, text, strnlen(text, limit));
}

void names_put_image(GByteArray *content, const struct image *image)
{
    const guint segment_count = MIN(image->segments->len, SEGMENTS_LIMIT);

    put_number(content, image->id);
    put_text(content, image->raw_path, PATH_LIMIT);
    put_bytes(content, image->build_id.bytes, image->build_id.size);
    put_text(content, image->file, PATH_LIMIT);
    put_bytes(content, image->identity.bytes, image->identity.size);
    put_number(content, image->fixed);
    put_number(content, image->placement);
    put_number(content, image->bias);
    put_number(content, segment_count);
    for (guint i = 0; i < segment_count; i++) {
        const struct segment *segment = &g_array_index(image->segments, struct segment, i);

        put_number(content, segment->address);
        put_number(content, segment->size);
        put_number(content, segment->offset);
        put_number(content, segment->file_size);
    }
}

static GArray *get_segments(struct cursor *cursor)
{
    GArray *segments = g_array_new(false, false, sizeof(struct segment));

    g_array_set_size(segments, cursor_at_most(cursor, SEGMENTS_LIMIT));
    for (guint i = 0; i < segments->len; i++) {
        struct segment *segment = &g_array_index(segments, struct segment, i);

        segment->address = cursor_number(cursor);
        segment->size = cursor_number(cursor);
        segment->offset = cursor_number(cursor);
        segment->file_size = cursor_number(cursor);
    }
    return segments;
}

bool names_get_image(struct names_reader *reader, struct bp_bytes content)
{
    struct cursor cursor = cursor_over(content);
    const uint32_t number = cursor_at_most(&cursor, UINT32_MAX);
    const struct bp_bytes path = cursor_string(&cursor);
    const struct bp_bytes build_id = cursor_string(&cursor);
    const struct bp_bytes file = cursor_string(&cursor);
    const struct bp_bytes identity = cursor_string(&cursor);
    const bool fixed = cursor_at_most(&cursor, true);
    const enum placement placement = cursor_at_most(&cursor, PLACED_BY_ADDRESS);
    const uint64_t bias = cursor_number(&cursor);
    g_autoptr(GArray) segments = get_segments(&cursor);

    reader->memory += IMAGE_OVERHEAD + 8 * content.size;
    if (cursor.failed || reader->memory > NAMES_MEMORY_MAX)
        return false;

    struct image *image = images_get(reader->images, path, build_id);

    g_hash_table_insert(reader->by_number, GUINT_TO_POINTER(number), image);
    image->recorded = true;
    if (image->placement == PLACED_BY_MAPS)
        image_place(image, placement, bias);
    if (image->segments)
        return true;
    image->state = IMAGE_UNSOUGHT;
    image->file = file.size != 0 ? images_intern(reader->images, file) : nullptr;
    image->identity = build_id_of(identity);
    image->fixed = fixed;
    image->segments = g_steal_pointer(&segments);
    return true;
}

/* Symbols are stored from here on, which saves most of a kernel address's ten bytes. */
static uint64_t image_base(const struct image *image)
{
    return image->segments->len != 0 ? g_array_index(image->segments, struct segment, 0).address
                                     : 0;
}

void names_put_symbol(GByteArray *content, const struct symbol *symbol, bool with_hints)
{
    const GArray *hints = with_hints ? symbol_hints(symbol) : nullptr;
    const guint hint_count = hints ? hints->len : 0;
    uint32_t offset = 0;

    put_number(content, symbol->image->id);
    put_number(content, symbol->start - image_base(symbol->image));
    put_number(content, symbol->size);
    put_text(content, symbol->raw_name, SYMBOL_NAME_MAX);
    put_number(content, hint_count << 1 | symbol->data);
    for (guint i = 0; i < hint_count; i++) {
        const struct hint_range *range = &g_array_index(hints, struct hint_range, i);

        put_number(content, (uint64_t)(range->offset - offset) << HINT_BITS | range->hint);
        offset = range->offset;
    }
}

static GArray *get_hints(struct cursor *cursor, uint32_t count)
{
    GArray *hints = g_array_sized_new(false, false, sizeof(struct hint_range), count);
    struct hint_range range = {};

    for (uint32_t i = 0; i < count; i++) {
        const uint64_t code = cursor_number(cursor);

        range.offset += (uint32_t)(code >> HINT_BITS);
        range.hint = code & ((1 << HINT_BITS) - 1);
        if (range.hint > RETURN_IN_WORD1)
            range.hint = RETURN_IN_FRAME;
        g_array_append_val(hints, range);
    }
    return hints;
}

static bool get_symbol(struct names_reader *reader, struct cursor *cursor)
{
    const uint32_t number = cursor_at_most(cursor, UINT32_MAX);
    const uint64_t start = cursor_number(cursor);
    const uint64_t size = cursor_number(cursor);
    const struct bp_bytes name_bytes = cursor_string(cursor);
    const uint32_t shape = cursor_at_most(cursor, SYMBOL_HINTS_MAX << 1 | 1);
    g_autoptr(GArray) hints = get_hints(cursor, shape >> 1);
    g_autofree char *name = g_strndup(name_bytes.data, name_bytes.size);
    struct image *image = g_hash_table_lookup(reader->by_number, GUINT_TO_POINTER(number));

    reader->memory += SYMBOL_OVERHEAD + name_bytes.size + hints->len * sizeof(struct hint_range);
    if (cursor->failed || reader->memory > NAMES_MEMORY_MAX)
        return false;
    /* With no image, its chunk was damaged, and that has been counted. */
    if (image)
        (void)image_add_symbol(
            image,
            &(struct object_symbol){
                .start = image_base(image) + start, .size = size, .name = name, .data = shape & 1},
            g_steal_pointer(&hints));
    return true;
}

bool names_get_symbols(struct names_reader *reader, struct bp_bytes content)
{
    struct cursor cursor = cursor_over(content);

    while (cursor_left(&cursor) != 0) {
        if (!get_symbol(reader, &cursor))
            return false;
    }
    return true;
}
