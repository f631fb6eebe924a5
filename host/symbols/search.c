/* Finds the files of an image. */
#include <string.h>

#include "host/base/error.h"
#include "host/base/paths.h"
#include "host/symbols/registry.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

enum {
    FOLDER_DEPTH_MAX = 16
};

static struct object *open_object(struct images *images, const char *path, GError **error)
{
    struct object *object = object_open(path, error);

    return object ? object_detach(object, &images->copy_allowance) : nullptr;
}

struct object *registry_open(struct images *images, const char *path)
{
    void *object;

    if (!g_hash_table_lookup_extended(images->objects, path, nullptr, &object)) {
        object = open_object(images, path, nullptr);
        g_hash_table_insert(images->objects, g_strdup(path), object);
    }
    return object;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void offer_folder(struct images *images, const char *folder, int depth)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, nullptr);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (name[0] != '.')
            g_ptr_array_add(paths, g_build_filename(folder, name, nullptr));
    }
    g_ptr_array_sort(paths, compare_paths); /* so that every run chooses the same file */
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        const struct offer offer = {registry_keep(images, g_strdup(path)), .in_folder = true};

        if (!g_file_test(path, G_FILE_TEST_IS_DIR))
            g_array_append_val(images->offers, offer);
        else if (depth < FOLDER_DEPTH_MAX && !g_file_test(path, G_FILE_TEST_IS_SYMLINK))
            offer_folder(images, path, depth + 1);
    }
}

static bool parse_address(const char *text, uint64_t *address)
{
    const bool prefixed = g_ascii_strncasecmp(text, "0x", 2) == 0;

    return g_ascii_string_to_unsigned(prefixed ? text + 2 : text, 16, 0, UINT64_MAX, address,
                                      nullptr);
}

bool images_offer(struct images *images, const char *given, GError **error)
{
    const char *at = g_file_test(given, G_FILE_TEST_EXISTS) ? nullptr : strrchr(given, '@');
    struct offer offer = {
        .path = registry_keep(images, at ? g_strndup(given, at - given) : g_strdup(given)),
        .has_address = at != nullptr,
    };

    if (at && !parse_address(at + 1, &offer.address))
        return refuse(error, "--image %s: no such file, and '%s' is no address (as @0x100000 is)",
                      given, at + 1);
    if (!at && g_file_test(given, G_FILE_TEST_IS_DIR)) {
        offer_folder(images, given, 0);
        return true;
    }
    if (!g_hash_table_lookup(images->objects, offer.path)) {
        struct object *object = open_object(images, offer.path, error);

        if (!object)
            return false;
        g_hash_table_insert(images->objects, g_strdup(offer.path), object);
    }
    g_array_append_val(images->offers, offer);
    return true;
}

static bool same_base_name(const char *a, const char *b)
{
    g_autofree char *first = g_path_get_basename(a);
    g_autofree char *second = g_path_get_basename(b);

    return strcmp(first, second) == 0;
}

/* `by_name` lets a name suffice, where there is nothing better to go by. */
static bool matches(const struct image *image, struct object *object, bool by_name)
{
    const struct build_id *wanted = image->build_id.size ? &image->build_id : &image->identity;

    if (wanted->size == 0)
        return by_name && same_base_name(object->path, image->raw_path);

    const struct build_id identity = object_identity(object);

    return build_id_equal(wanted, &identity);
}

static void take(struct image *image, struct object *object)
{
    image->state = IMAGE_FOUND;
    if (!image->code && object->has_code)
        image->code = object;
    if (!image->names || (!image->names->has_names && object->has_names))
        image->names = object;
    if (!image->debug && object->has_lines)
        image->debug = object;
}

static bool try_path(struct image *image, const char *path, bool by_name)
{
    struct object *object = registry_open(image->owner, path);

    if (!object)
        return false;
    if (matches(image, object, by_name)) {
        take(image, object);
        return true;
    }
    if (image->state == IMAGE_MISSING && (image->build_id.size || image->identity.size) &&
        (same_base_name(path, image->raw_path) || g_strcmp0(path, image->file) == 0)) {
        image->state = IMAGE_REBUILT;
        image->stranger = object->path;
    }
    return false;
}

static void try_own_path(struct image *image, char *path)
{
    (void)try_path(image, path, false);
    g_free(path);
}

static uint64_t lowest_address(const struct object *object)
{
    uint64_t lowest = UINT64_MAX;

    for (guint i = 0; i < object->segments->len; i++)
        lowest = MIN(lowest, g_array_index(object->segments, struct segment, i).address);
    return object->segments->len != 0 ? lowest : 0;
}

static void try_offers(struct image *image)
{
    struct images *images = image->owner;

    for (guint i = 0; i < images->offers->len; i++) {
        struct offer *offer = &g_array_index(images->offers, struct offer, i);

        if (!try_path(image, offer->path, true))
            continue;
        offer->served = true;
        if (offer->has_address)
            image_place(image, PLACED_BY_ADDRESS,
                        offer->address - lowest_address(registry_open(images, offer->path)));
    }
}

static void try_usual_places(struct image *image)
{
    g_autofree char *base = g_path_get_basename(image->raw_path);
    g_autofree char *workload = g_build_filename("workloads", base, nullptr);

    if (!image->code && image->file)
        (void)try_path(image, image->file, false);
    if (!image->code)
        try_own_path(image, path_in_library(workload));
    if (!image->code)
        try_own_path(image, path_in_library("kernel.elf"));
    if (!image->code && image->owner->trust_paths && g_path_is_absolute(image->raw_path))
        (void)try_path(image, image->raw_path, true);
}

char *perf_cache_path(const struct build_id *id, const char *name)
{
    const char *chosen = g_getenv("PERF_BUILDID_DIR");
    g_autofree char *cache =
        chosen ? g_strdup(chosen) : g_build_filename(g_get_home_dir(), ".debug", nullptr);
    g_autofree char *text = build_id_text(id);

    return id->size > 1 ? g_strdup_printf("%s/.build-id/%.2s/%s/%s", cache, text, text + 2, name)
                        : nullptr;
}

/* perf keeps a copy of each file that it has sampled. */
static void try_perf_cache(struct image *image)
{
    static const char *const names[] = {"elf", "vdso", "debug"};

    for (size_t i = 0; i < G_N_ELEMENTS(names) && image->build_id.size > 1 && !image->debug; i++)
        try_own_path(image, perf_cache_path(&image->build_id, names[i]));
}

/* Where GDB looks. With no build id to compare, the link that the code has must do. */
static void try_debug_files(struct image *image)
{
    const struct build_id *wanted = image->code ? &image->code->build_id : &image->build_id;

    if (!image->debug && wanted->size > 1) {
        g_autofree char *id = build_id_text(wanted);
        g_autofree char *path =
            g_strdup_printf(SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2);
        struct object *object = registry_open(image->owner, path);

        if (object && build_id_equal(&object->build_id, wanted))
            take(image, object);
    }
    if (image->debug || !image->code || !image->code->debug_link)
        return;

    g_autofree char *folder = g_path_get_dirname(image->code->path);
    const char *const places[][2] = {
        {folder, ""}, {folder, ".debug"}, {SYSTEM_DEBUG_FOLDER, folder}};

    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path =
            g_build_filename(places[i][0], places[i][1], image->code->debug_link, nullptr);
        struct object *object = registry_open(image->owner, path);

        if (object && build_id_equal(&object->build_id, &image->code->build_id) &&
            (object->build_id.size != 0 ||
             object_checksum(object) == image->code->debug_link_checksum))
            take(image, object);
    }
}

static void learn_from_file(struct image *image)
{
    struct object *object = image->code ? image->code : image->names;
    g_autofree char *library = path_in_library("");

    image->identity = object_identity(object);
    image->fixed = object->fixed;
    if (!image->segments)
        image->segments = g_array_copy(object->segments);
    /* Where bareperf is installed is no fact of the run. */
    image->file = g_str_has_prefix(object->path, library) ? nullptr : object->path;
}

bool image_find_files(struct image *image)
{
    if (image->state == IMAGE_UNSOUGHT) {
        image->state = IMAGE_MISSING;
        try_offers(image);
        try_usual_places(image);
        try_debug_files(image);
        if (image->owner->trust_paths && !image->code)
            try_perf_cache(image);
        if (image->state == IMAGE_FOUND)
            learn_from_file(image);
        else if (image->adopted)
            take(image, image->adopted);
    }
    return image->state == IMAGE_FOUND;
}

void image_adopt(struct image *image, struct object *object)
{
    if (image->adopted)
        object_close(object);
    else
        image->adopted = object;
}

static struct image *image_of_offer(struct images *images, const struct offer *offer,
                                    struct object *object)
{
    const struct build_id id = object_identity(object);
    g_autofree char *name = g_path_get_basename(offer->path);

    return images_get(images, (struct bp_bytes){name, strlen(name)},
                      (struct bp_bytes){id.bytes, id.size});
}

/* A debug file and its program are one image. */
static bool is_given(const GArray *given, const struct image *image)
{
    for (guint i = 0; i < given->len; i++) {
        if (build_id_equal(&g_array_index(given, struct given_image, i).image->identity,
                           &image->identity))
            return true;
    }
    return false;
}

GArray *images_given(struct images *images)
{
    GArray *given = g_array_new(false, false, sizeof(struct given_image));

    images->maps_only = true;
    for (guint i = 0; i < images->offers->len; i++) {
        const struct offer *offer = &g_array_index(images->offers, struct offer, i);
        struct object *object = registry_open(images, offer->path);
        const struct given_image found = {object ? image_of_offer(images, offer, object) : nullptr,
                                          !offer->in_folder};

        if (object && image_find_files(found.image) && !is_given(given, found.image))
            g_array_append_val(given, found);
    }
    return given;
}

static void adopt(struct images *images, struct offer *offer)
{
    struct object *object = registry_open(images, offer->path);

    offer->adopted = true;
    if (!object || (offer->in_folder && !object->fixed))
        return;

    struct image *image = image_of_offer(images, offer, object);

    if (image_find_files(image) && image->placement == PLACED_BY_MAPS)
        image_place(image, PLACED_AS_LINKED, 0);
}

void registry_adopt_offers(struct images *images, bool linked)
{
    for (guint *next = &images->adopted_offers[linked]; *next < images->offers->len; ++*next) {
        struct offer *offer = &g_array_index(images->offers, struct offer, *next);

        if (!offer->adopted && (linked || offer->has_address))
            adopt(images, offer);
    }
}
