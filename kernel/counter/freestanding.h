/* The little that the core needs of a C library and a compiler's run time. */
#ifndef BP_FREESTANDING_H
#define BP_FREESTANDING_H

#include <stddef.h>
#include <stdint.h>

#if __STDC_HOSTED__
#include <string.h>
#else
void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
#endif

/* Division of 64-bit numbers, for which 32-bit code would otherwise need libgcc. */
static inline uint64_t bp_divide(uint64_t dividend, uint64_t divisor)
{
#if UINTPTR_MAX == UINT64_MAX
    return dividend / divisor;
#else
    uint64_t remainder = 0;

    /* The quotient's bits move in from the right as the dividend's move out. */
    for (int bit = 0; bit < 64; bit++) {
        remainder = remainder << 1 | dividend >> 63;
        dividend <<= 1;
        if (remainder >= divisor) {
            remainder -= divisor;
            dividend |= 1;
        }
    }
    return dividend;
#endif
}

/* The index of the lowest set bit, of which there must be one. */
static inline unsigned bp_lowest_bit(uint64_t bits)
{
#if UINTPTR_MAX == UINT64_MAX
    return (unsigned)__builtin_ctzll(bits);
#else
    const uint32_t low = (uint32_t)bits;

    return low ? (unsigned)__builtin_ctz(low) : 32U + __builtin_ctz((uint32_t)(bits >> 32));
#endif
}

/* The same from bit `first` upwards, and then round from bit 0. */
static inline unsigned bp_next_bit(uint64_t bits, unsigned first)
{
    const uint64_t later = bits >> first << first;

    return bp_lowest_bit(later ? later : bits);
}

/* Declares `index`, and runs the next statement for each bit set in `bits`, lowest first. */
#define BP_FOR_EACH_BIT(index, bits)                                                         \
    for (uint64_t index##_rest = (bits), index = 0; /* NOLINT(bugprone-macro-parentheses) */ \
         index##_rest && ((index) = bp_lowest_bit(index##_rest), 1);                         \
         index##_rest &= index##_rest - 1)

/* The length of `text`, or `limit` if that is less. */
static inline size_t bp_text_length(const char *text, size_t limit)
{
    size_t length = 0;

    while (length < limit && text[length] != '\0')
        length++;
    return length;
}

#endif
