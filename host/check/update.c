/* The file is read again under a lock, just before it is written. */
#include "host/check/update.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/base/paths.h"
#include "host/base/text.h"
#include "host/check/baseline.h"

static bool is_renewed(const struct update *update, const char *heading)
{
    g_autofree char *name = g_strdup(heading + 1);

    if (!g_str_has_suffix(name, "]"))
        return false;
    name[strlen(name) - 1] = '\0';
    return g_tree_lookup_extended(update->fresh, g_strstrip(name), nullptr, nullptr);
}

/* Lines keep their numbers. Returns whether any other benchmark is left. */
static bool blank_renewed(const struct update *update, char **lines)
{
    bool renewed = false;
    bool others = false;

    for (; *lines; lines++) {
        if (**lines == '[') {
            renewed = update->whole || is_renewed(update, *lines);
            others |= !renewed;
        }
        if (renewed && !g_str_equal(*lines, BASELINE_LAST_LINE))
            **lines = '\0';
    }
    return others;
}

static GTree *salvage(const struct update *update, char **lines, GError **error)
{
    if (!blank_renewed(update, lines))
        return baseline_new();

    GTree *baseline = baseline_parse(lines, update->path, nullptr);

    if (!baseline)
        (void)refuse(error,
                     "%s is damaged or has a merge conflict beyond the benchmarks to update, and "
                     "the others would be lost (take one side of the merge first, or update the "
                     "whole suite)",
                     update->path);
    return baseline;
}

GTree *update_load(const struct update *update, GError **error)
{
    const char *const path = update->path;

    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return baseline_new();

    g_auto(GStrv) lines =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? text_load_lines(path, nullptr) : nullptr;

    if (!lines || !baseline_is_ours_or_blank(lines)) {
        (void)refuse(error,
                     "%s is no baseline, so it is left alone (remove it, or choose another name)",
                     path);
        return nullptr;
    }

    g_auto(GStrv) spent = g_strdupv(lines);
    GTree *baseline = baseline_parse(spent, path, nullptr);

    return baseline ? baseline : salvage(update, lines, error);
}

static gboolean keep_figures(void *name, void *figures, void *merged)
{
    g_tree_insert(merged, name, figures);
    return false;
}

/* `real` is where any link leads, so that it stays a link. The file keeps its mode. */
static bool merge(const struct update *update, const char *real, GError **error)
{
    g_autoptr(GTree) latest = update_load(update, error);
    g_autoptr(GTree) merged = text_tree_new(nullptr, nullptr);
    struct stat status = {.st_mode = DEFFILEMODE};

    if (!latest)
        return false;
    if (!update->whole)
        g_tree_foreach(latest, keep_figures, merged);
    g_tree_foreach(update->fresh, keep_figures, merged);

    g_autofree char *text = baseline_text(merged);

    (void)stat(real, &status);
    return g_file_set_contents_full(real, text, -1, G_FILE_SET_CONTENTS_CONSISTENT,
                                    (int)(status.st_mode & ACCESSPERMS), error);
}

/* The lock is on the folder, since the file may not exist yet, and each update replaces it. */
bool update_save(const struct update *update, GError **error)
{
    g_autofree char *real = path_follow(update->path);
    g_autofree char *folder = g_path_get_dirname(real);
    const int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (lock < 0 || TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) != 0)
        warning("cannot lock %s: %s (run one update of %s at a time)", folder, g_strerror(errno),
                update->path);

    const bool saved = merge(update, real, error);

    if (lock >= 0)
        close(lock);
    return saved;
}
