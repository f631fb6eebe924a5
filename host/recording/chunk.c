/* Frames, compresses and checks chunks, and finds the next one after damage. */
#include "host/recording/chunk.h"

#include <string.h>
#include <zlib.h>
#include <zstd.h>

enum {
    CHUNK_MARK = 0xb9,
    COMPRESSED = 0x80, /* in the type */
    COMPRESSION_LEVEL = 3,
    WINDOW_SIZE = 4 * CHUNK_MAX,
    /* Bytes that may be summed in vain for each byte read, or a file of marks would take hours. */
    SEARCH_EFFORT = 64,
    FREE_SEARCH = 256 * CHUNK_MAX,
};

struct chunk_header {
    uint8_t mark;
    uint8_t type;
    uint16_t length;
    uint32_t crc; /* of the three fields above, and of the content as it is stored */
};

struct chunk_packer {
    ZSTD_CCtx *zstd;
    uint8_t packed[CHUNK_MAX];
};

struct chunk_scanner {
    FILE *file;
    ZSTD_DCtx *zstd;
    struct chunk_damage damage;
    uint64_t read;
    uint64_t summed_in_vain;
    size_t at;
    size_t end;
    uint8_t window[WINDOW_SIZE];
    uint8_t unpacked[CHUNK_MAX];
};

static uint32_t crc_of(const struct chunk_header *header, const uint8_t *stored)
{
    const uLong start = crc32(0, (const Bytef *)header, offsetof(struct chunk_header, crc));

    return (uint32_t)crc32(start, stored, header->length);
}

struct chunk_packer *chunk_packer_new(void)
{
    struct chunk_packer *packer = g_new(struct chunk_packer, 1);

    packer->zstd = ZSTD_createCCtx();
    return packer;
}

void chunk_packer_free(struct chunk_packer *packer)
{
    ZSTD_freeCCtx(packer->zstd);
    g_free(packer);
}

void chunk_pack(struct chunk_packer *packer, struct chunk chunk, GByteArray *file)
{
    g_assert(chunk.content.size <= CHUNK_MAX);

    const size_t packed =
        ZSTD_compressCCtx(packer->zstd, packer->packed, sizeof packer->packed, chunk.content.data,
                          chunk.content.size, COMPRESSION_LEVEL);
    const bool smaller = !ZSTD_isError(packed) && packed < chunk.content.size;
    const uint8_t *stored = smaller ? packer->packed : chunk.content.data;
    struct chunk_header header = {CHUNK_MARK, (uint8_t)(chunk.type | (smaller ? COMPRESSED : 0)),
                                  (uint16_t)(smaller ? packed : chunk.content.size)};

    header.crc = crc_of(&header, stored);
    g_byte_array_append(file, (const uint8_t *)&header, sizeof header);
    g_byte_array_append(file, stored, header.length);
}

struct chunk_scanner *chunk_scanner_new(FILE *file)
{
    struct chunk_scanner *scanner = g_new0(struct chunk_scanner, 1);

    scanner->file = file;
    scanner->zstd = ZSTD_createDCtx();
    return scanner;
}

void chunk_scanner_free(struct chunk_scanner *scanner)
{
    ZSTD_freeDCtx(scanner->zstd);
    g_free(scanner);
}

/* Whether the file has `size` more bytes. They are then in the window. */
static bool have(struct chunk_scanner *scanner, size_t size)
{
    const size_t left = scanner->end - scanner->at;

    if (left < size && !feof(scanner->file) && !ferror(scanner->file)) {
        memmove(scanner->window, scanner->window + scanner->at, left);

        const size_t got = fread(scanner->window + left, 1, WINDOW_SIZE - left, scanner->file);

        scanner->read += got;
        scanner->at = 0;
        scanner->end = left + got;
    }
    return scanner->end - scanner->at >= size;
}

static bool unpack(struct chunk_scanner *scanner, struct bp_bytes *content)
{
    const size_t size = ZSTD_decompressDCtx(scanner->zstd, scanner->unpacked,
                                            sizeof scanner->unpacked, content->data, content->size);

    *content = (struct bp_bytes){scanner->unpacked, size};
    return !ZSTD_isError(size);
}

/* Takes the chunk that starts just here, if one does. */
static bool take(struct chunk_scanner *scanner, struct chunk *chunk)
{
    struct chunk_header header;

    memcpy(&header, scanner->window + scanner->at, sizeof header);
    if (header.mark != CHUNK_MARK ||
        scanner->summed_in_vain > FREE_SEARCH + SEARCH_EFFORT * scanner->read ||
        !have(scanner, sizeof header + header.length))
        return false;
    chunk->type = header.type & ~COMPRESSED;
    chunk->content =
        (struct bp_bytes){scanner->window + scanner->at + sizeof header, header.length};
    if (header.crc != crc_of(&header, chunk->content.data) ||
        ((header.type & COMPRESSED) && !unpack(scanner, &chunk->content))) {
        scanner->summed_in_vain += header.length;
        return false;
    }
    scanner->at += sizeof header + header.length;
    return true;
}

bool chunk_scan(struct chunk_scanner *scanner, struct chunk *chunk)
{
    uint64_t skipped = 0;

    for (; have(scanner, sizeof(struct chunk_header)); scanner->at++, skipped++) {
        if (take(scanner, chunk)) {
            scanner->damage.places += skipped != 0;
            scanner->damage.bytes += skipped;
            return true;
        }
    }
    scanner->damage.tail += skipped + (scanner->end - scanner->at);
    scanner->at = scanner->end;
    return false;
}

uint64_t chunk_scanner_bytes_read(const struct chunk_scanner *scanner)
{
    return scanner->read;
}

const struct chunk_damage *chunk_scanner_damage(const struct chunk_scanner *scanner)
{
    return &scanner->damage;
}
