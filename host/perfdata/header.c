/* Follows the offsets in a file's header, and believes none of them. */
#include "host/perfdata/header.h"

#include <limits.h>

#include "host/base/error.h"
#include "host/perfdata/source.h"

enum {
    SECTION_SIZE_MAX = 64 << 20
};

struct sections {
    FILE *file;
    uint64_t file_size;
};

static bool is_inside(const struct sections *sections, struct perfdata_section section)
{
    return section.offset <= sections->file_size &&
           section.size <= sections->file_size - section.offset;
}

/* nullptr unless all of it is there. */
static void *load(const struct sections *sections, struct perfdata_section section)
{
    if (!is_inside(sections, section) || section.size > SECTION_SIZE_MAX ||
        fseeko(sections->file, section.offset, SEEK_SET))
        return nullptr;

    g_autofree void *bytes = g_malloc(section.size + 1);

    if (fread(bytes, 1, section.size, sections->file) != section.size)
        return nullptr;
    return g_steal_pointer(&bytes);
}

static bool read_attrs(const struct sections *sections, const struct perfdata_header *header,
                       struct perfdata_description *description, GError **error)
{
    g_autofree void *table = load(sections, header->attrs);
    struct fields fields = {table, header->attrs.size};
    uint64_t id_bytes = 0;

    if (!table || header->attr_entry_size <= sizeof(struct perfdata_section))
        return refuse(error, "its table of events is cut or damaged");
    while (fields.left >= header->attr_entry_size) {
        struct perfdata_section place;
        const struct bp_bytes attr = fields_bytes(&fields, header->attr_entry_size - sizeof place);

        fields_copy(&fields, &place, sizeof place);

        g_autofree void *ids = load(sections, place);

        /* Sections that overlap could make a small file take long. */
        id_bytes += place.size;
        if (!ids || id_bytes > sections->file_size)
            return refuse(error, "its table of events is cut or damaged");
        if (!perfdata_add_event(description, attr, (struct bp_bytes){ids, place.size}, error))
            return false;
    }
    return true;
}

static bool has_feature(const struct perfdata_header *header, unsigned feature)
{
    const unsigned word_bits = sizeof header->features[0] * CHAR_BIT;

    return header->features[feature / word_bits] >> feature % word_bits & 1;
}

/* Returns whether all of them are in the file. */
static bool read_features(const struct sections *sections, const struct perfdata_header *header,
                          struct perfdata_description *description)
{
    struct perfdata_section entry = {header->data.offset + header->data.size, sizeof entry};
    bool whole = true;

    for (unsigned feature = 0; feature < sizeof header->features * CHAR_BIT; feature++) {
        if (!has_feature(header, feature))
            continue;

        g_autofree struct perfdata_section *place = load(sections, entry);

        if (!place)
            return false;
        entry.offset += entry.size;
        whole &= is_inside(sections, *place);

        g_autofree void *body = perfdata_wants_feature(feature) ? load(sections, *place) : nullptr;

        if (body)
            perfdata_add_feature(description, feature, (struct fields){body, place->size});
    }
    return whole;
}

bool perfdata_read_header(FILE *file, struct perfdata_description *description,
                          struct totals *totals, uint64_t *data_size, GError **error)
{
    const struct sections sections = {file, fseeko(file, 0, SEEK_END) ? 0 : ftello(file)};
    g_autofree struct perfdata_header *header =
        load(&sections, (struct perfdata_section){0, sizeof *header});

    if (!header || header->data.offset > sections.file_size)
        return refuse(error, "it ends inside its header");
    if (has_feature(header, PERFDATA_FEATURE_DIR_FORMAT))
        return refuse(error, "its samples are in other files (record without --threads)");
    if (!read_attrs(&sections, header, description, error))
        return false;
    *data_size = header->data.size ? header->data.size : PERFDATA_UNTIL_END;
    totals->cut = !header->data.size || !is_inside(&sections, header->data) ||
                  !read_features(&sections, header, description);
    if (fseeko(file, header->data.offset, SEEK_SET))
        return refuse(error, "%s", g_strerror(errno));
    return true;
}
