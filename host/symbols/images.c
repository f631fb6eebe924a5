/* The table of images, and of the places in them. */
#include <stdio.h>
#include <string.h>

#include "host/base/budget.h"
#include "host/base/sorted.h"
#include "host/base/text.h"
#include "host/symbols/lines.h"
#include "host/symbols/registry.h"

enum {
    HINT_UNKNOWN = 0xff,
    ENTRY_OVERHEAD = 64, /* bytes of an allocation and of its place in a hash table */
    LIVE_COPIES_MAX = 128 << 20,
};

struct place_key {
    uint64_t address;
    uint32_t image; /* its id plus one, or 0 */
    uint32_t nameable;
};

const struct option_spec image_options[] = {
    {"image", .kind = OPTION_TEXTS, .value_name = "FILE[@ADDRESS]", IMAGE_HELP},
    {},
};

static void free_image(void *data)
{
    struct image *image = data;

    if (image->segments)
        g_array_unref(image->segments);
    if (image->adopted)
        object_close(image->adopted);
    g_tree_unref(image->symbols);
    g_free(image);
}

static void free_symbol(void *data)
{
    struct symbol *symbol = data;

    if (symbol->hints)
        g_array_unref(symbol->hints);
    g_free(symbol);
}

static void close_object(void *object)
{
    if (object)
        object_close(object);
}

static struct images *new_images(const GPtrArray *given, uint64_t copy_allowance, GError **error)
{
    struct images *images = g_new0(struct images, 1);

    images->copy_allowance = copy_allowance;
    images->list = g_ptr_array_new_with_free_func(free_image);
    images->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    images->placed = g_ptr_array_new();
    images->symbols = g_ptr_array_new_with_free_func(free_symbol);
    images->places = intern_new(sizeof(struct place *));
    images->strings = g_string_chunk_new(BUFSIZ);
    images->kept = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    images->recent = g_new0(struct symbol *, RECENT_SYMBOLS);
    images->offers = g_array_new(false, false, sizeof(struct offer));
    images->objects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_object);
    for (guint i = 0; given && i < given->len; i++) {
        if (!images_offer(images, given->pdata[i], error)) {
            images_free(images);
            return nullptr;
        }
    }
    return images;
}

struct images *images_new(const GPtrArray *given, GError **error)
{
    return new_images(given, 0, error);
}

struct images *images_new_live(const GPtrArray *given, GError **error)
{
    return new_images(given, LIVE_COPIES_MAX, error);
}

void images_free(struct images *images)
{
    if (!images)
        return;
    for (uint32_t id = 0; id < intern_count(images->places); id++)
        g_free(*(struct place **)intern_value(images->places, id));
    intern_free(images->places);
    g_ptr_array_unref(images->list);
    g_hash_table_unref(images->by_name);
    g_ptr_array_unref(images->placed);
    g_ptr_array_unref(images->symbols);
    g_string_chunk_free(images->strings);
    g_hash_table_unref(images->kept);
    g_free(images->recent);
    g_array_unref(images->offers);
    g_hash_table_unref(images->objects);
    g_free(images);
}

void images_trust_paths(struct images *images)
{
    images->trust_paths = true;
}

void images_trust_offsets(struct images *images)
{
    images->trust_offsets = true;
}

const char *registry_keep(struct images *images, char *text)
{
    const char *kept = g_hash_table_lookup(images->kept, text);

    if (kept) {
        g_free(text);
        return kept;
    }
    budget_spend(strlen(text) + ENTRY_OVERHEAD);
    g_hash_table_add(images->kept, text);
    return text;
}

const char *images_intern(struct images *images, struct bp_bytes name)
{
    return registry_keep(images, text_printable(name.size ? name.data : "", (gssize)name.size));
}

static int compare_starts(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;

    return compare_numbers(a->start, b->start);
}

struct image *images_get(struct images *images, struct bp_bytes path, struct bp_bytes build_id)
{
    const struct build_id id = build_id_of(build_id);
    g_autofree char *id_text = build_id_text(&id);
    g_autofree char *raw_path = g_strndup(path.size ? path.data : "", path.size);
    g_autofree char *key = g_strconcat(id_text, " ", raw_path, nullptr);
    struct image *image = g_hash_table_lookup(images->by_name, key);

    if (image)
        return image;
    if (images->kernel && build_id_equal(&images->kernel->build_id, &id))
        return images->kernel;
    budget_spend(sizeof *image + strlen(key) + ENTRY_OVERHEAD);
    image = g_new0(struct image, 1);
    image->owner = images;
    image->id = images->list->len;
    image->path = images_intern(images, path);
    /* Linux's made-up names, as "[kernel.kallsyms]" and "//anon", stay whole. */
    image->name = image->path[0] == '[' || g_str_has_prefix(image->path, "//")
                      ? image->path
                      : registry_keep(images, g_path_get_basename(image->path));
    image->raw_path = registry_keep(images, g_steal_pointer(&raw_path));
    image->build_id = id;
    image->symbols = g_tree_new(compare_starts);
    g_ptr_array_add(images->list, image);
    g_hash_table_insert(images->by_name, g_steal_pointer(&key), image);
    return image;
}

struct image *images_kernel(struct images *images, struct bp_bytes build_id)
{
    static const char name[] = "kernel";
    const struct build_id id = build_id_of(build_id);

    for (guint i = 0; i < images->list->len && !images->kernel; i++) {
        struct image *image = images->list->pdata[i];

        if (image->used && build_id_equal(&image->build_id, &id))
            images->kernel = image;
    }
    if (!images->kernel)
        images->kernel = images_get(images, (struct bp_bytes){name, sizeof name - 1}, build_id);
    return images->kernel;
}

const GPtrArray *images_list(const struct images *images)
{
    return images->list;
}

const GPtrArray *images_symbols(const struct images *images)
{
    return images->symbols;
}

static struct place *new_place(uint32_t id, struct image *image, uint64_t address, bool nameable)
{
    struct place *place = g_new(struct place, 1);

    budget_spend(sizeof *place);
    *place = (struct place){.id = id, .hint = HINT_UNKNOWN, .image = image, .address = address};
    if (image)
        image->used = true;
    if (image && nameable)
        place->symbol = image_symbol_at(image, address);
    else
        place->line = place->source = &unknown_line;
    return place;
}

static const struct place *find_place(struct images *images, struct image *image, uint64_t address,
                                      bool nameable)
{
    const struct place_key key = {address, image ? image->id + 1 : 0, nameable};
    const uint32_t id = intern_add(images->places, &key, sizeof key);
    struct place **slot = intern_value(images->places, id);

    if (!*slot)
        *slot = new_place(id, image, address, nameable);
    return *slot;
}

const struct place *images_place(struct images *images, struct image *image, uint64_t address)
{
    return find_place(images, image, address, image != nullptr);
}

const struct place *images_mapped_place(struct image *image, uint64_t address, uint64_t offset)
{
    uint64_t own;
    const bool nameable = image_address(image, address, offset, &own);

    return find_place(image->owner, image, nameable ? own : offset, nameable);
}

const struct place *images_mapped_function(struct image *image, uint64_t address, uint64_t offset,
                                           uint64_t *own)
{
    const bool nameable = image_address(image, address, offset, own);
    struct symbol *symbol = nameable ? image_symbol_at(image, *own) : nullptr;

    if (!nameable)
        *own = offset;
    if (!symbol)
        return find_place(image->owner, image, *own, nameable);
    if (!symbol->entry)
        symbol->entry = images_place(image->owner, image, symbol->start);
    return symbol->entry;
}

/* A file that the user places beats one that is merely linked there; a recorded one beats both. */
static int claim_of(const struct image *image)
{
    return 2 * image->recorded + (image->placement == PLACED_BY_ADDRESS);
}

struct image *images_at(struct images *images, uint64_t address, bool linked)
{
    struct image *best = nullptr;
    bool ambiguous = false;

    if (images->maps_only)
        return nullptr;
    registry_adopt_offers(images, linked);
    for (guint i = 0; i < images->placed->len; i++) {
        struct image *image = images->placed->pdata[i];

        if ((!linked && image->placement == PLACED_AS_LINKED) ||
            !image_contains(image, address - image->bias))
            continue;
        if (!best || claim_of(image) > claim_of(best)) {
            best = image;
            ambiguous = false;
        } else if (claim_of(image) == claim_of(best)) {
            ambiguous |= !build_id_equal(&image->identity, &best->identity);
        }
    }
    return ambiguous ? nullptr : best;
}

static enum return_hint hint_at(const struct symbol *symbol, uint64_t offset)
{
    const GArray *hints = symbol_hints(symbol);
    enum return_hint hint = RETURN_IN_FRAME;

    for (guint i = 0; i < hints->len; i++) {
        const struct hint_range *range = &g_array_index(hints, struct hint_range, i);

        if (range->offset > offset)
            break;
        hint = range->hint;
    }
    return hint;
}

/* Places are const to their users. These fill in what is only worked out on demand. */
enum return_hint place_return_hint(const struct place *place)
{
    if (place->hint == HINT_UNKNOWN)
        ((struct place *)place)->hint =
            place->symbol ? hint_at(place->symbol, place->address - place->symbol->start)
                          : RETURN_IN_FRAME;
    return place->hint;
}

const struct source_line *place_line(const struct place *place)
{
    if (!place->line) {
        (void)image_find_files(place->image);
        ((struct place *)place)->line = lines_find(place->image->debug, place->address);
    }
    return place->line;
}

const struct source_line *place_source(const struct place *place)
{
    if (!place->source) {
        const struct source_line *line = place_line(place);

        ((struct place *)place)->source =
            lines_add_inlining(place->image->debug, place->address, line);
    }
    return place->source;
}

const char *place_symbol_name(const struct place *place)
{
    return place->symbol ? symbol_name(place->symbol) : "[unknown]";
}

const char *place_image_name(const struct place *place)
{
    return place->image ? place->image->name : "[unknown]";
}
