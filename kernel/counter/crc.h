/* The check on whatever leaves the target over a wire. */
#ifndef BP_CRC_H
#define BP_CRC_H

#include <stddef.h>
#include <stdint.h>

/* CRC-32 as zlib has it: start with 0. It has no table, as a UART is slower still. */
static inline uint32_t bp_crc32(uint32_t crc, const void *data, size_t size)
{
    const uint32_t polynomial = 0xedb88320;
    const uint8_t *bytes = (const uint8_t *)data;

    crc = ~crc;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? polynomial : 0);
    }
    return ~crc;
}

#endif
