/* Says why an image's addresses have no names, or no source lines. */
#include "host/base/error.h"
#include "host/symbols/lines.h"
#include "host/symbols/registry.h"

enum {
    LISTED_MAX = 8
};

/* As Linux's "[vdso]" and "//anon" are: no file has such a name. */
static bool is_made_up(const struct image *image)
{
    return image->name[0] == '[' || image->name[0] == '/';
}

static const char *consequence(const struct image *image)
{
    return g_tree_nnodes(image->symbols) != 0 ? "the recording's symbols serve, with no source"
                                              : "its addresses have no names";
}

/* A given file that is not the one that ran must not look as if it had been used. */
static void warn_of_idle_offers(const struct images *images)
{
    for (guint i = 0; i < images->offers->len; i++) {
        const struct offer *offer = &g_array_index(images->offers, struct offer, i);

        if (!offer->served && !offer->in_folder)
            warning("%s is not used: no sampled image has its build id", offer->path);
    }
}

static bool is_sampled(const struct image *image)
{
    return image->used && !is_made_up(image);
}

static bool is_lost_and_nameless(struct image *image)
{
    return !image_find_files(image) && image->state != IMAGE_REBUILT && !image->recorded &&
           g_tree_nnodes(image->symbols) == 0;
}

/* Most of a Linux system is stripped, and perf's users expect that. */
static bool is_stripped(struct image *image)
{
    return image_find_files(image) && !image->names->has_names && !image->owner->trust_paths &&
           g_tree_nnodes(image->symbols) == 0;
}

static bool has_no_lines(struct image *image)
{
    return image_find_files(image) && !image->debug && !is_stripped(image);
}

static bool has_unreadable_lines(struct image *image)
{
    return image_find_files(image) && image->debug && !lines_are_readable(image->debug);
}

static bool lacks_split_file(struct image *image)
{
    return image_find_files(image) && image->debug && lines_lack_split_file(image->debug);
}

/* One warning for all the sampled images that lack `what`. */
static void warn_of_all(const struct images *images, bool (*lacks)(struct image *image),
                        const char *what, const char *advice)
{
    g_autoptr(GString) paths = g_string_new(nullptr);
    unsigned count = 0;

    for (guint i = 0; i < images->list->len; i++) {
        struct image *image = images->list->pdata[i];

        if (is_sampled(image) && lacks(image) && count++ < LISTED_MAX)
            g_string_append_printf(paths, "%s%s", paths->len ? ", " : "", image->path);
    }
    if (count > LISTED_MAX)
        g_string_append_printf(paths, " and %u more", count - LISTED_MAX);
    if (count != 0)
        warning("no %s for %s: %s", what, paths->str, advice);
}

void images_warn(struct images *images)
{
    bool all_found = true;

    for (guint i = 0; i < images->list->len; i++) {
        struct image *image = images->list->pdata[i];

        if (!is_sampled(image) || image_find_files(image))
            continue;
        all_found = false;
        if (image->state == IMAGE_REBUILT)
            warning(
                "%s was rebuilt, and is not the %s that ran: %s (give the old one with --image)",
                image->stranger, image->name, consequence(image));
        else if (image->recorded)
            warning("%s is missing: %s (give it with --image)",
                    image->file ? image->file : image->path, consequence(image));
    }
    warn_of_all(images, is_lost_and_nameless, "symbols",
                "no matching file was found (give it with --image)");
    warn_of_all(images, is_stripped, "symbols", "stripped (give the unstripped file with --image)");
    if (!all_found)
        warn_of_idle_offers(images);
}

static bool is_unchecked(struct image *image)
{
    return image->placement == PLACED_AS_LINKED && !image->recorded && !image->mapped &&
           image != image->owner->kernel;
}

void images_warn_of_unchecked(struct images *images)
{
    warn_of_all(images, is_unchecked, "build id from the target",
                "another build, or other code at that place, would get wrong names (give the port "
                "a build_id, and maps for programs)");
}

void images_warn_of_lines(struct images *images)
{
    warn_of_all(images, has_no_lines, "source lines or inlining",
                "no debug information (build with -g, or give the debug file with --image)");
    warn_of_all(images, has_unreadable_lines, "source lines or inlining", LINES_UNREADABLE);
    warn_of_all(images, lacks_split_file, "inlining",
                "a .dwo file is missing, or libdw cannot read it (build with no -gsplit-dwarf)");
}
