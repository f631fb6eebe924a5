/* Ranks the symbols by how closely they answer to the name, and keeps the best. */
#include "host/outside/lookup.h"

#include <inttypes.h>
#include <stdio.h>

#include "host/base/error.h"
#include "host/base/text.h"
#include "host/outside/plain_name.h"

#define RUST_HASH "17h[0-9a-f]{16}E$"

enum {
    SHOWN_MAX = 4
};

enum closeness {
    UNRELATED,
    BY_TAIL, /* the name leaves out some of the function's path */
    BY_NAME,
};

struct lookup {
    const char *name;
    enum closeness closeness;
    GArray *leads;
    GPtrArray *meanings; /* for the user; a function's copies have one */
    GHashTable *seen;
    struct nearest nearest;
    GStringChunk *texts;
};

static void lookup_clear(struct lookup *lookup)
{
    g_array_unref(lookup->leads);
    g_ptr_array_unref(lookup->meanings);
    g_hash_table_unref(lookup->seen);
    g_string_chunk_free(lookup->texts);
}

/* The suffix of a copy that the compiler made, as in f.constprop.0; or nullptr. Rust has two dots.
 */
static const char *clone_suffix(const char *name)
{
    const char *dot = strchr(name, '.');

    while (dot && (dot == name || dot[1] == '.'))
        dot = strchr(dot + strspn(dot, "."), '.');
    return dot;
}

static enum closeness closeness_to(const char *name, const char *path)
{
    if (!g_str_has_suffix(path, name))
        return UNRELATED;

    const size_t extra = strlen(path) - strlen(name);

    if (extra == 0)
        return BY_NAME;
    return path[extra - 1] == ':' ? BY_TAIL : UNRELATED;
}

/* The ways to write one symbol. */
struct spellings {
    const char *raw;
    const char *demangled; /* with no suffix of a copy */
    const char *plain;
};

static enum closeness closeness_of(const char *name, const struct spellings *symbol)
{
    if (g_str_equal(symbol->raw, name))
        return BY_NAME;
    /* The cold part of a function is not an entry to it. */
    if (strstr(symbol->raw, ".cold"))
        return UNRELATED;

    g_autofree char *by_trait = plain_name(symbol->demangled, PLAIN_TRAIT);
    const enum closeness in_full = closeness_to(name, symbol->demangled);
    const enum closeness plainly =
        MAX(closeness_to(name, symbol->plain), closeness_to(name, by_trait));

    return MAX(in_full, plainly);
}

/* The compiler makes many of a generic function, and of a destructor. Rust has no overloads. */
static bool is_copy(const struct spellings *symbol)
{
    const bool generic =
        strchr(symbol->demangled, '<') && !g_str_equal(symbol->demangled, symbol->plain);

    return clone_suffix(symbol->raw) || generic || strstr(symbol->plain, "::~") ||
           g_regex_match_simple(RUST_HASH, symbol->raw, G_REGEX_RAW, 0);
}

/* A function's copies are one meaning, and so are its lines in an ELF file and in a System.map. */
static bool is_new_meaning(struct lookup *lookup, const struct spellings *symbol, uint64_t own)
{
    const char *plain = symbol->plain;
    const bool name_is_new = g_hash_table_add(lookup->seen, g_strdup(plain));

    if (is_copy(symbol))
        return name_is_new;

    const bool first = g_hash_table_add(lookup->seen, g_strconcat(plain, " itself", nullptr));

    return g_hash_table_add(lookup->seen, g_strdup_printf("%s %" PRIx64, plain, own)) &&
           (name_is_new || !first);
}

static void consider(struct lookup *lookup, const struct image *image, struct lead lead,
                     const char *raw)
{
    const char *suffix = clone_suffix(raw);
    g_autofree char *base = suffix ? g_strndup(raw, suffix - raw) : g_strdup(raw);
    g_autofree char *demangled = demangle(base);
    g_autofree char *plain = plain_name(demangled, PLAIN_TYPE);
    const struct spellings symbol = {raw, demangled, g_string_chunk_insert(lookup->texts, plain)};
    const char *colon = strchr(lookup->name, ':') ? nullptr : strrchr(symbol.plain, ':');
    const enum closeness closeness = closeness_of(lookup->name, &symbol);

    nearest_offer(&lookup->nearest, colon ? colon + 1 : symbol.plain);
    if (closeness == UNRELATED || closeness < lookup->closeness)
        return;
    if (closeness > lookup->closeness) {
        g_array_set_size(lookup->leads, 0);
        g_ptr_array_set_size(lookup->meanings, 0);
        g_hash_table_remove_all(lookup->seen);
    }
    lookup->closeness = closeness;
    g_array_append_val(lookup->leads, lead);
    if (is_new_meaning(lookup, &symbol, lead.own))
        g_ptr_array_add(lookup->meanings,
                        g_strdup_printf("%s at %s:0x%" PRIx64, demangled, image->name, lead.own));
}

/* The format's own list, as it still has the aliases and the labels inside functions. */
static void search_image(struct lookup *lookup, const struct image *image, uint32_t index)
{
    g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(struct object_symbol));
    uint64_t address;

    if (g_str_has_prefix(lookup->name, "0x") &&
        g_ascii_string_to_unsigned(lookup->name + 2, 16, 0, UINT64_MAX, &address, nullptr)) {
        if (image_contains((struct image *)image, address))
            consider(lookup, image, (struct lead){index, address}, lookup->name);
        return;
    }
    image->names->format->read_symbols(image->names, symbols);
    for (guint i = 0; i < symbols->len; i++) {
        const struct object_symbol *symbol = &g_array_index(symbols, struct object_symbol, i);

        if (!symbol->data)
            consider(lookup, image, (struct lead){index, symbol->start}, symbol->name);
    }
}

/* The name of the image that `word` starts with, or nullptr. */
static const char *chosen_image(const GArray *given, const char *word)
{
    for (guint i = 0; i < given->len; i++) {
        const char *name = g_array_index(given, struct given_image, i).image->name;
        const size_t length = strlen(name);

        if (strncmp(word, name, length) == 0 && word[length] == ':' && word[length + 1] != ':')
            return name;
    }
    return nullptr;
}

static bool judge(struct lookup *lookup, const char *option, const char *word, GError **error)
{
    GPtrArray *meanings = lookup->meanings;
    const guint count = meanings->len;

    if (count == 0 && lookup->nearest.best)
        return refuse(error,
                      "%s %s: no image has that function (did you mean %s? Or it was inlined)",
                      option, word, lookup->nearest.best);
    if (count == 0)
        return refuse(error,
                      "%s %s: no image has that function (if it was inlined away, mark it "
                      "noinline)",
                      option, word);
    if (count == 1)
        return true;
    g_ptr_array_set_size(meanings, MIN(count, SHOWN_MAX));
    g_ptr_array_add(meanings, nullptr);

    g_autofree char *shown = g_strjoinv(", ", (char **)meanings->pdata);

    return refuse(error,
                  "%s %s is ambiguous: %s%s (give more of its name, IMAGE:NAME or "
                  "IMAGE:0xADDRESS)",
                  option, word, shown, count > SHOWN_MAX ? ", ..." : "");
}

GArray *lookup_function(const GArray *given, const char *option, const char *word, GError **error)
{
    const char *only = chosen_image(given, word);
    const char *name = only ? word + strlen(only) + 1 : word;
    __attribute__((cleanup(lookup_clear))) struct lookup lookup = {
        .name = name,
        .leads = g_array_new(false, false, sizeof(struct lead)),
        .meanings = g_ptr_array_new_with_free_func(g_free),
        .seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr),
        .nearest = {.word = name},
        .texts = g_string_chunk_new(BUFSIZ),
    };

    if (given->len == 0) {
        (void)refuse(error, "%s %s needs symbols (give the kernel's with --image)", option, word);
        return nullptr;
    }
    for (guint i = 0; *name && i < given->len; i++) {
        const struct image *image = g_array_index(given, struct given_image, i).image;

        if (!only || g_str_equal(image->name, only))
            search_image(&lookup, image, i);
    }
    return judge(&lookup, option, word, error) ? g_array_ref(lookup.leads) : nullptr;
}
