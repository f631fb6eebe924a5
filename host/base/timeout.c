/* The clock behind --timeout, and its messages. */
#include "host/base/timeout.h"

#include "host/base/error.h"

#define AFTER_SECONDS "after %g s (raise --timeout)"

struct timeout timeout_start(double seconds)
{
    return (struct timeout){seconds, g_get_monotonic_time()};
}

bool timeout_has_passed(const struct timeout *timeout)
{
    const double elapsed = (double)(g_get_monotonic_time() - timeout->started_at) / G_USEC_PER_SEC;

    return timeout->seconds > 0 && elapsed > timeout->seconds;
}

bool timeout_report_hang(const struct timeout *timeout, GError **error)
{
    return lose_target(error, "the target counts as hung " AFTER_SECONDS, timeout->seconds);
}

bool timeout_report_end(const struct timeout *timeout, const char *what, GError **error)
{
    return lose_target(error, "%s was ended " AFTER_SECONDS, what, timeout->seconds);
}
