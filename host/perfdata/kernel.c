/* Gives Linux's maps the symbols of a vmlinux or of kallsyms, but never of another kernel. */
#include "host/perfdata/kernel.h"

#include <sys/utsname.h>

#include "host/perfdata/fields.h"
#include "host/perfdata/kallsyms.h"

bool perfdata_is_kernel(const char *path)
{
    return g_str_has_prefix(path, PERFDATA_KERNEL_NAME);
}

char *perfdata_module_name(const char *path)
{
    if (path[0] == '[')
        return perfdata_is_kernel(path) ? nullptr : g_strdup(path);

    g_autofree char *name = g_path_get_basename(path);
    char *const suffix = g_strrstr(name, ".ko");

    if (!suffix || (suffix[strlen(".ko")] && suffix[strlen(".ko")] != '.'))
        return nullptr;
    *suffix = '\0';
    return g_strconcat("[", g_strdelimit(name, "-", '_'), "]", nullptr);
}

static bool is_running(const struct perfdata_kernel *kernel, const struct build_id *id)
{
    const struct build_id running = running_kernel_build_id();
    struct utsname system;

    if (id->size)
        return build_id_equal(id, &running);
    return kernel->release && !uname(&system) && g_str_equal(kernel->release, system.release);
}

/*
 * Each boot moves the kernel, so `anchor`, a symbol whose address was recorded, tells by how much.
 * Modules move apart from it: only a list of the same boot can name them.
 */
static void use_kallsyms(struct perfdata_kernel *kernel, struct image *image, const char *anchor,
                         uint64_t recorded, struct mmap_record *map)
{
    g_autofree char *cached = perf_cache_path(&image->build_id, "kallsyms");
    const char *const lists[] = {cached,
                                 is_running(kernel, &image->build_id) ? "/proc/kallsyms" : nullptr};
    const char *best = nullptr;
    uint64_t listed = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(lists) && listed != recorded; i++) {
        const uint64_t address = lists[i] ? kallsyms_find(lists[i], anchor) : 0;

        if (address && (address == recorded || image->build_id.size)) {
            best = lists[i];
            listed = address;
        }
    }

    struct object *const names = best ? kallsyms_open(best) : nullptr;

    if (!names)
        return;
    image_adopt(image, names);
    map->offset = map->start + listed - recorded;
    kernel->module_names = listed == recorded ? names : nullptr;
}

/* The anchor shares its address with other symbols, so object_symbols() may have dropped it. */
static void place_vmlinux(struct image *image, const char *anchor, uint64_t recorded)
{
    g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(struct object_symbol));

    image->names->format->read_symbols(image->names, symbols);
    for (uint32_t i = 0; i < symbols->len; i++) {
        const struct object_symbol *const symbol = &g_array_index(symbols, struct object_symbol, i);

        if (g_str_equal(symbol->name, anchor))
            image_place(image, PLACED_BY_ADDRESS, recorded - symbol->start);
    }
}

/* The path ends in the name of a symbol at the start of the code, and the offset is its address. */
void perfdata_place_kernel(struct perfdata_kernel *kernel, const char *path,
                           struct mmap_record *map)
{
    const uint64_t recorded = map->offset;

    /* Old versions of perf start the map at 0. */
    if (recorded > map->start && recorded - map->start < map->length) {
        map->length -= recorded - map->start;
        map->start = recorded;
    }
    map->path = bytes_of(PERFDATA_KERNEL_NAME);
    map->offset = map->start;

    struct image *const image = images_get(kernel->images, map->path, map->build_id);

    if (image->state != IMAGE_UNSOUGHT || !recorded)
        return;
    use_kallsyms(kernel, image, path + map->path.size, recorded, map);
    if (image_find_files(image) && image->names != image->adopted &&
        image->placement == PLACED_BY_MAPS)
        place_vmlinux(image, path + map->path.size, recorded);
}

void perfdata_place_module(const struct perfdata_kernel *kernel, struct mmap_record *map)
{
    struct object *const names =
        kernel->module_names ? kallsyms_open_part(kernel->module_names, map->start, map->length)
                             : nullptr;

    map->offset = map->start;
    if (names)
        image_adopt(images_get(kernel->images, map->path, map->build_id), names);
}
