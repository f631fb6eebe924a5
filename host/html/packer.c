/* Varints, zlib and base64: what a browser can undo by itself. */
#include "host/html/packer.h"

#include <zlib.h>

#include "kernel/counter/format.h"

enum {
    BATCH_SIZE = 1 << 16,
    VARINT_MORE = 0x80,
};

struct packer {
    struct output *output;
    z_stream zlib;
    int base64_state;
    int base64_saved;
    size_t used;
    uint8_t plain[BATCH_SIZE + BP_VARINT_MAX];
    uint8_t deflated[BATCH_SIZE];
    char text[2 * BATCH_SIZE];
};

struct packer *packer_new(struct output *output)
{
    struct packer *const packer = g_new0(struct packer, 1);

    packer->output = output;
    if (deflateInit(&packer->zlib, Z_BEST_SPEED) != Z_OK)
        g_error("out of memory");
    return packer;
}

static void write_batch(struct packer *packer, int flush)
{
    packer->zlib.next_in = packer->plain;
    packer->zlib.avail_in = packer->used;
    do {
        packer->zlib.next_out = packer->deflated;
        packer->zlib.avail_out = BATCH_SIZE;
        deflate(&packer->zlib, flush);
        output_bytes(packer->output, packer->text,
                     g_base64_encode_step(packer->deflated, BATCH_SIZE - packer->zlib.avail_out,
                                          false, packer->text, &packer->base64_state,
                                          &packer->base64_saved));
    } while (!packer->zlib.avail_out);
    packer->used = 0;
}

void packer_add(struct packer *packer, uint64_t number)
{
    for (; number >= VARINT_MORE; number /= VARINT_MORE)
        packer->plain[packer->used++] = number % VARINT_MORE + VARINT_MORE;
    packer->plain[packer->used++] = number;
    if (packer->used >= BATCH_SIZE)
        write_batch(packer, Z_NO_FLUSH);
}

void packer_finish(struct packer *packer)
{
    write_batch(packer, Z_FINISH);
    output_bytes(
        packer->output, packer->text,
        g_base64_encode_close(false, packer->text, &packer->base64_state, &packer->base64_saved));
}

void packer_free(struct packer *packer)
{
    deflateEnd(&packer->zlib);
    g_free(packer);
}
