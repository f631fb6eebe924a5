/* Keeps figures sorted, so that whatever is made of them comes out the same each time. */
#include "host/check/figures.h"

#include <string.h>

#include "host/base/text.h"

const char *const figure_kind_names[FIGURE_KINDS] = {"total", "region", "function"};

static int compare_texts(const void *a, const void *b, void *)
{
    return strcmp(a, b);
}

static int compare_keys(const void *first, const void *second, void *)
{
    const struct figure_key *a = first;
    const struct figure_key *b = second;
    const int order = a->kind != b->kind ? (int)a->kind - (int)b->kind : strcmp(a->event, b->event);

    return order ? order : strcmp(a->name, b->name);
}

GTree *text_tree_new(GDestroyNotify free_key, GDestroyNotify free_value)
{
    return g_tree_new_full(compare_texts, nullptr, free_key, free_value);
}

struct figures *figures_new(void)
{
    struct figures *figures = g_new(struct figures, 1);

    figures->settings = text_tree_new(nullptr, nullptr);
    figures->counts = g_tree_new_full(compare_keys, nullptr, nullptr, g_free);
    figures->texts = g_string_chunk_new(256);
    return figures;
}

void figures_free(struct figures *figures)
{
    g_tree_unref(figures->settings);
    g_tree_unref(figures->counts);
    g_string_chunk_free(figures->texts);
    g_free(figures);
}

/* As it will be once it has been written to a line, and read again. */
static char *keep(struct figures *figures, const char *text)
{
    g_autofree char *printable = text_printable(text, -1);

    return g_string_chunk_insert_const(figures->texts, g_strstrip(printable));
}

void figures_set(struct figures *figures, const char *name, const char *value)
{
    if (value && *value)
        g_tree_replace(figures->settings, keep(figures, name), keep(figures, value));
}

const char *figures_setting(const struct figures *figures, const char *name)
{
    const char *const value = g_tree_lookup(figures->settings, name);

    return value ? value : "";
}

/* An equals sign would end the setting's name. */
static char *setting_name(const char *kind, const char *name)
{
    GString *text = g_string_new(nullptr);

    g_string_printf(text, "%s %s", kind, name);
    g_string_replace(text, "=", "\\x3d", 0);
    return g_string_free(text, false);
}

void figures_set_for(struct figures *figures, const char *kind, const char *name, const char *value)
{
    g_autofree char *setting = setting_name(kind, name);

    figures_set(figures, setting, value);
}

const char *figures_setting_for(const struct figures *figures, const char *kind, const char *name)
{
    g_autofree char *setting = setting_name(kind, name);

    return figures_setting(figures, setting);
}

struct counted *figures_add(struct figures *figures, struct figure_key key)
{
    const struct figure_key kept = {key.kind, keep(figures, key.event), keep(figures, key.name)};
    struct counted *counted = g_tree_lookup(figures->counts, &kept);

    if (!counted) {
        counted = g_new(struct counted, 1);
        *counted = (struct counted){kept};
        g_tree_insert(figures->counts, &counted->key, counted);
    }
    return counted;
}

const struct counted *figures_find(const struct figures *figures, struct figure_key key)
{
    return g_tree_lookup(figures->counts, &key);
}

GPtrArray *figures_list(const struct figures *figures, enum figure_kind kind, const char *event)
{
    const struct figure_key first = {kind, event ? event : "", ""};
    GPtrArray *list = g_ptr_array_new();

    for (GTreeNode *node = g_tree_lower_bound(figures->counts, &first); node;
         node = g_tree_node_next(node)) {
        struct counted *counted = g_tree_node_value(node);

        if (counted->key.kind != kind || (event && !g_str_equal(counted->key.event, event)))
            break;
        g_ptr_array_add(list, counted);
    }
    return list;
}
