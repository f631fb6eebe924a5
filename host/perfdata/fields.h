/*
 * Takes fields off untrusted bytes, at any alignment. Past the end it gives zeros and stays failed,
 * so a parser checks once, when it has taken everything.
 */
#ifndef HOST_PERFDATA_FIELDS_H
#define HOST_PERFDATA_FIELDS_H

#include <string.h>

#include "host/perfdata/layout.h"
#include "kernel/counter/buffer.h"

struct fields {
    const uint8_t *next;
    size_t left;
    bool failed;
};

static inline struct bp_bytes bytes_of(const char *text)
{
    return (struct bp_bytes){text, strlen(text)};
}

static inline struct fields fields_of(struct bp_bytes bytes)
{
    return (struct fields){bytes.data, bytes.size};
}

static inline struct perf_event_header perfdata_record_header(const uint8_t *record)
{
    struct perf_event_header header;

    memcpy(&header, record, sizeof header);
    return header;
}

/* What follows the header of a whole record. */
static inline struct fields fields_of_record(const uint8_t *record)
{
    const size_t start = sizeof(struct perf_event_header);

    return (struct fields){record + start, perfdata_record_header(record).size - start};
}

static inline struct bp_bytes fields_bytes(struct fields *fields, uint64_t size)
{
    const struct bp_bytes bytes = {fields->next, size};

    if (size > fields->left) {
        fields->failed = true;
        fields->left = 0;
        return (struct bp_bytes){"", 0};
    }
    fields->next += size;
    fields->left -= size;
    return bytes;
}

static inline struct bp_bytes fields_array(struct fields *fields, uint64_t count, size_t each)
{
    return fields_bytes(fields, count > fields->left ? UINT64_MAX : count * each);
}

static inline void fields_copy(struct fields *fields, void *value, size_t size)
{
    const struct bp_bytes bytes = fields_bytes(fields, size);

    if (bytes.size == size)
        memcpy(value, bytes.data, size);
    else
        memset(value, 0, size);
}

static inline uint32_t fields_u32(struct fields *fields)
{
    uint32_t value;

    fields_copy(fields, &value, sizeof value);
    return value;
}

static inline uint64_t fields_u64(struct fields *fields)
{
    uint64_t value;

    fields_copy(fields, &value, sizeof value);
    return value;
}

/* Takes `size` bytes, and gives those before the first zero. */
static inline struct bp_bytes fields_text(struct fields *fields, uint64_t size)
{
    const struct bp_bytes bytes = fields_bytes(fields, size);

    return (struct bp_bytes){bytes.data, strnlen(bytes.data, bytes.size)};
}

/* A length, and padded text. */
static inline struct bp_bytes fields_string(struct fields *fields)
{
    return fields_text(fields, fields_u32(fields));
}

#endif
