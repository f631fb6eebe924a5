/* A listing has no segments, so one is made up around its functions. */
#include "host/symbols/listing.h"

#include <unistd.h>

#include "host/base/text.h"

enum {
    SYMBOL_SIZE_MAX = 1 << 20, /* where no size is given, a gap may follow */
    GLANCE_SIZE = 512,
    DATA_REACH = 1 << 30, /* past the last function */
};

struct listing {
    GMappedFile *file;
    char *text; /* a copy, cut into names */
    GArray *symbols;
};

/* Takes a number and the blank after it. One digit alone is a kind, as b and d are. */
static bool take_number(char **line, uint64_t *number)
{
    const char *start = *line + (g_str_has_prefix(*line, "0x") ? strlen("0x") : 0);
    const size_t digits = strspn(start, "0123456789abcdefABCDEF");

    if (digits < 2 || digits > 2 * sizeof *number || start[digits] != ' ')
        return false;
    *number = g_ascii_strtoull(*line, line, 16);
    ++*line;
    return true;
}

bool listing_parse_line(char *line, struct object_symbol *symbol)
{
    uint64_t address;
    uint64_t size = 0;

    line += strspn(line, " ");
    if (!take_number(&line, &address) || address == 0)
        return false;
    (void)take_number(&line, &size);
    if (!line[0] || line[1] != ' ')
        return false;

    const char kind = line[0];
    char *const name = line + strlen("T ");

    name[strcspn(name, "\t\r\n")] = '\0';
    *symbol = (struct object_symbol){
        .start = address,
        .size = MIN(size, UINT64_MAX - address),
        .limit = address + MIN(SYMBOL_SIZE_MAX, UINT64_MAX - address),
        .name = g_strchomp(name),
        .rank = g_ascii_tolower(kind) == 'w' ? 0 : 1 + g_ascii_isupper(kind),
        .data = !strchr("tTwW", kind),
    };
    return *name != '\0';
}

/* A folder of images may hold large files of any kind. */
static bool looks_like_a_listing(int file)
{
    char start[GLANCE_SIZE + 1] = {};
    const ssize_t size = pread(file, start, GLANCE_SIZE, 0);

    return size > 0 && strlen(start) == (size_t)size &&
           g_regex_match_simple("^(" TEXT_BYTE_ORDER_MARK
                                ")?[ \r\n]*([x[:xdigit:]]+ )*[[:alpha:]?] \\S",
                                start, G_REGEX_RAW, 0);
}

static void add_segment(struct object *object, const GArray *symbols)
{
    uint64_t low = UINT64_MAX;
    uint64_t last_function = 0;
    uint64_t high = 0;

    for (guint i = 0; i < symbols->len; i++) {
        const struct object_symbol *symbol = &g_array_index(symbols, struct object_symbol, i);

        low = symbol->data ? low : MIN(low, symbol->start);
        last_function = symbol->data ? last_function : MAX(last_function, symbol->start);
    }
    for (guint i = 0; i < symbols->len; i++) {
        const struct object_symbol *symbol = &g_array_index(symbols, struct object_symbol, i);

        if (symbol->start - last_function < DATA_REACH)
            high = MAX(high, symbol->limit);
    }
    if (low < high)
        g_array_append_val(object->segments, ((struct segment){low, high - low, 0, high - low}));
    object->bits = high > UINT32_MAX ? 64 : 32;
}

static bool open_listing(struct object *object, int file)
{
    struct listing *listing = g_new0(struct listing, 1);

    object->state = listing;
    listing->symbols = g_array_new(false, false, sizeof(struct object_symbol));
    listing->file =
        looks_like_a_listing(file) ? g_mapped_file_new_from_fd(file, false, nullptr) : nullptr;
    if (!listing->file)
        return false;
    listing->text = g_strndup(g_mapped_file_get_contents(listing->file),
                              g_mapped_file_get_length(listing->file));

    char *rest = listing->text + text_mark_size(listing->text);

    while (rest) {
        struct object_symbol symbol;

        if (listing_parse_line(strsep(&rest, "\r\n"), &symbol))
            g_array_append_val(listing->symbols, symbol);
    }
    object->fixed = true;
    object->has_names = true;
    add_segment(object, listing->symbols);
    return object->segments->len != 0;
}

static void close_listing(struct object *object)
{
    struct listing *listing = object->state;

    g_clear_pointer(&listing->file, g_mapped_file_unref);
    g_array_unref(listing->symbols);
    g_free(listing->text);
    g_free(listing);
}

static void read_symbols(struct object *object, GArray *symbols)
{
    const GArray *all = ((const struct listing *)object->state)->symbols;

    g_array_append_vals(symbols, all->data, all->len);
}

static struct bp_bytes contents(struct object *object)
{
    GMappedFile *file = ((const struct listing *)object->state)->file;

    return (struct bp_bytes){g_mapped_file_get_contents(file), g_mapped_file_get_length(file)};
}

const struct object_format listing_format = {
    .open = open_listing,
    .close = close_listing,
    .read_symbols = read_symbols,
    .contents = contents,
};
