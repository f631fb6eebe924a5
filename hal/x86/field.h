/* Register fields. A field is named by its mask, in place, whether it has one bit or many. */
#ifndef BP_X86_FIELD_H
#define BP_X86_FIELD_H

#include <stdint.h>

#define BP_BIT(bit) (1ULL << (bit))
#define BP_BITS(high, low) ((~0ULL >> (63 - (high))) & (~0ULL << (low)))

/* These are macros so that a constant field needs no libgcc on i386, even unoptimised. */
#define BP_FIELD_GET(reg, field) (((uint64_t)(reg) & (field)) >> __builtin_ctzll(field))
/* `value` moved into the field's place, and cut to its width. */
#define BP_FIELD_MAKE(field, value) (((uint64_t)(value) << __builtin_ctzll(field)) & (field))
/* `reg` with that field replaced. */
#define BP_FIELD_SET(reg, field, value) (((reg) & ~(uint64_t)(field)) | BP_FIELD_MAKE(field, value))

#endif
