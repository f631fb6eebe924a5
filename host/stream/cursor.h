/* Reads varints and strings from untrusted bytes. After a failure every read gives zero. */
#ifndef HOST_STREAM_CURSOR_H
#define HOST_STREAM_CURSOR_H

#include <string.h>

#include "kernel/counter/buffer.h"

enum {
    CURSOR_VARINT_MORE = 0x80,
    CURSOR_VARINT_BITS = 7,
};

struct cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
};

static inline struct cursor cursor_over(struct bp_bytes bytes)
{
    return (struct cursor){bytes.data, (const uint8_t *)bytes.data + bytes.size, false};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline uint64_t cursor_fail(struct cursor *cursor)
{
    cursor->failed = true;
    cursor->at = cursor->end;
    return 0;
}

static inline struct bp_bytes cursor_bytes(struct cursor *cursor, uint64_t size)
{
    const uint8_t *start = cursor->at;

    if (size > cursor_left(cursor))
        return (struct bp_bytes){start, cursor_fail(cursor)};
    cursor->at += size;
    return (struct bp_bytes){start, size};
}

/* A little-endian number of 1 to 8 bytes. */
static inline uint64_t cursor_fixed(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;

    if (size > cursor_left(cursor))
        return cursor_fail(cursor);
    memcpy(&value, cursor->at, size);
    cursor->at += size;
    return value;
}

static inline uint64_t cursor_number(struct cursor *cursor)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += CURSOR_VARINT_BITS) {
        const uint8_t byte = *cursor->at++;

        value |= (uint64_t)(byte & ~CURSOR_VARINT_MORE) << shift;
        if (byte < CURSOR_VARINT_MORE)
            return value;
    }
    return cursor_fail(cursor);
}

/* A number that must not pass `most`. */
static inline uint32_t cursor_at_most(struct cursor *cursor, uint32_t most)
{
    const uint64_t value = cursor_number(cursor);

    return (uint32_t)(value <= most ? value : cursor_fail(cursor));
}

static inline struct bp_bytes cursor_string(struct cursor *cursor)
{
    return cursor_bytes(cursor, cursor_number(cursor));
}

#endif
