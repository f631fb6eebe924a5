/* Finds and reads source files. Their paths come from debug data, and are not trusted. */
#include "host/annotate/sources.h"

#include <sys/stat.h>

#include "host/base/error.h"
#include "host/base/text.h"

enum {
    SOURCE_SIZE_MAX = 64 << 20,
    TAB_WIDTH = 8,
};

struct sources {
    const GPtrArray *folders;
    GHashTable *files; /* a path to a GPtrArray of its lines, which is empty if it is missing */
};

struct sources *sources_new(const GPtrArray *folders)
{
    struct sources *const sources = g_new(struct sources, 1);

    sources->folders = folders;
    sources->files =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    return sources;
}

void sources_free(struct sources *sources)
{
    g_hash_table_unref(sources->files);
    g_free(sources);
}

static bool is_source(const char *path, struct stat *status)
{
    return !stat(path, status) && S_ISREG(status->st_mode) && status->st_size > 0 &&
           status->st_size <= SOURCE_SIZE_MAX;
}

static char *find(const struct sources *sources, const char *path, struct stat *status)
{
    for (uint32_t i = 0; sources->folders && i < sources->folders->len; i++) {
        for (const char *tail = path; tail && *tail; tail = strchr(tail + 1, '/')) {
            g_autofree char *candidate =
                g_build_filename(sources->folders->pdata[i], tail, nullptr);

            if (is_source(candidate, status))
                return g_steal_pointer(&candidate);
        }
    }
    return is_source(path, status) ? g_strdup(path) : nullptr;
}

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* C's compilers end a line at a lone CR too. The GNU assembler and rustc do not. */
static const char *line_ends_of(const char *path)
{
    return g_str_has_suffix(path, ".s") || g_str_has_suffix(path, ".rs") ? "\n" : "\r\n";
}

static void split_lines(GPtrArray *lines, const char *text, const char *ends)
{
    while (*text) {
        const size_t length = strcspn(text, ends);
        char *const line = g_strndup(text, length);

        g_strchomp(line);
        g_ptr_array_add(lines, line);
        text += length;
        text += text[0] == '\r' && text[1] == '\n';
        text += text[0] != '\0';
    }
}

static GPtrArray *load(const struct sources *sources, const char *path, const char *built_path)
{
    GPtrArray *const lines = g_ptr_array_new_with_free_func(g_free);
    struct stat status;
    struct stat built;
    g_autofree char *found = find(sources, path, &status);
    g_autofree char *text = nullptr;

    if (!found || !g_file_get_contents(found, &text, nullptr, nullptr)) {
        warning("cannot read the source file %s (give its folder with --source-dir)", path);
        return lines;
    }
    if (!stat(built_path, &built) && is_later(status.st_mtim, built.st_mtim))
        warning("%s is newer than %s, so its lines may not match the code", found, built_path);
    split_lines(lines, text + text_mark_size(text), line_ends_of(path));
    return lines;
}

static char *printable_line(const char *line)
{
    g_autoptr(GString) expanded = g_string_new(nullptr);

    for (; *line; line++) {
        g_string_append_c(expanded, *line == '\t' ? ' ' : *line);
        while (*line == '\t' && expanded->len % TAB_WIDTH)
            g_string_append_c(expanded, ' ');
    }
    return text_printable(expanded->str, expanded->len);
}

char *sources_text(struct sources *sources, const struct source_line *line, const char *built_path)
{
    if (!line->path || !line->line)
        return nullptr;

    GPtrArray *lines = g_hash_table_lookup(sources->files, line->path);

    if (!lines) {
        lines = load(sources, line->path, built_path);
        g_hash_table_insert(sources->files, g_strdup(line->path), lines);
    }
    return line->line <= lines->len ? printable_line(lines->pdata[line->line - 1]) : nullptr;
}
