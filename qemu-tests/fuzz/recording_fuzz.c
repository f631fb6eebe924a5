/*
 * Recordings, through every view. Most mutations change a chunk's content and pack it afresh, so
 * they get past the CRC, and a finding is a file that the command itself fails on.
 */
#include <string.h>

#include "host/recording/chunk.h"
#include "qemu-tests/fuzz/fuzz.h"

enum {
    PREAMBLE_SIZE = sizeof RECORDING_MAGIC - 1 + sizeof(uint32_t),
    RAW_ONE_IN = 16,
    CHUNKS_PER_CHANGE = 4,
};

static void pack_changed(struct chunk_packer *packer, struct chunk chunk, GRand *random,
                         GByteArray *file)
{
    static uint8_t content[CHUNK_MAX];

    if (g_rand_int_range(random, 0, RAW_ONE_IN) == 0) {
        for (int copies = g_rand_int_range(random, 0, 3); copies > 0; copies--)
            chunk_pack(packer, chunk, file);
        return;
    }
    memcpy(content, chunk.content.data, chunk.content.size);
    chunk.content =
        (struct bp_bytes){content, LLVMFuzzerMutate(content, chunk.content.size, sizeof content)};
    chunk_pack(packer, chunk, file);
}

static void repack(uint8_t *data, size_t size, GRand *random, GByteArray *file)
{
    FILE *chunks = fmemopen(data + PREAMBLE_SIZE, size - PREAMBLE_SIZE, "r");
    struct chunk_scanner *scanner = chunk_scanner_new(chunks);
    struct chunk_packer *packer = chunk_packer_new();

    g_byte_array_append(file, data, PREAMBLE_SIZE);
    for (struct chunk chunk; chunk_scan(scanner, &chunk);) {
        if (g_rand_int_range(random, 0, CHUNKS_PER_CHANGE) == 0)
            pack_changed(packer, chunk, random, file);
        else
            chunk_pack(packer, chunk, file);
    }
    chunk_packer_free(packer);
    chunk_scanner_free(scanner);
    fclose(chunks);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GByteArray) file = g_byte_array_new();

    if (size <= PREAMBLE_SIZE || g_rand_int_range(random, 0, RAW_ONE_IN) == 0)
        return LLVMFuzzerMutate(data, size, room);
    repack(data, size, random, file);
    size = MIN(file->len, room);
    memcpy(data, file->data, size);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    (void)fuzz_view(fuzz_file(data, size), size);
    return 0;
}
