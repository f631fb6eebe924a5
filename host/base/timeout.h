/* --timeout: a limit on the host's time. */
#ifndef HOST_BASE_TIMEOUT_H
#define HOST_BASE_TIMEOUT_H

#include <glib.h>

struct timeout {
    double seconds; /* 0 for no limit */
    gint64 started_at;
};

struct timeout timeout_start(double seconds);
bool timeout_has_passed(const struct timeout *timeout);

/* Each is false, and sets `error` to say that the target hangs, or that `what` was ended. */
bool timeout_report_hang(const struct timeout *timeout, GError **error);
bool timeout_report_end(const struct timeout *timeout, const char *what, GError **error);

#endif
