/*
 * Counts the memory that this thread's tables take as they grow. Ever new addresses, stacks or
 * names can be made to compress to almost nothing, so a reader allows only so much for each byte.
 */
#ifndef HOST_BASE_BUDGET_H
#define HOST_BASE_BUDGET_H

#include <stdint.h>

constexpr uint64_t BUDGET_UNLIMITED = UINT64_MAX;

/* Nothing is given back when it is freed. */
void budget_spend(uint64_t bytes);
uint64_t budget_spent(void);

/* Of all that is spent. It starts as BUDGET_UNLIMITED. */
void budget_set_limit(uint64_t bytes);

/* Whatever fills tables in a loop stops once this is true. */
bool budget_is_overspent(void);

#endif
