/* What this thread's tables have taken, and may take. */
#include "host/base/budget.h"

static thread_local uint64_t spent;
static thread_local uint64_t limit = BUDGET_UNLIMITED;

void budget_spend(uint64_t bytes)
{
    spent += bytes;
}

uint64_t budget_spent(void)
{
    return spent;
}

void budget_set_limit(uint64_t bytes)
{
    limit = bytes;
}

bool budget_is_overspent(void)
{
    return spent > limit;
}
