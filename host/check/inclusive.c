/* A count that is too low passes a regression if it is the run's, and fails all if the baseline's.
 */
#include "host/check/inclusive.h"

#include "host/base/error.h"
#include "host/check/settings.h"

bool inclusive_check(const struct figures *figures, const char *name, GError **error)
{
    if (*figures_setting(figures, SETTING_CUT_CHAINS) ||
        *figures_setting_for(figures, SETTING_CUT_CHAINS, name))
        return refuse(error,
                      "calls nest too deeply to count all that %s calls (measure it with --inside, "
                      "or as a region)",
                      name);
    if (g_str_equal(figures_setting_for(figures, SETTING_TAIL_CALLS, name), TAIL_CALLS_UNCLEAR))
        return refuse(error,
                      "%s ends in a jump to code that the same call may reach without it, so its "
                      "share is not known (measure it with --inside, or build with "
                      "-fno-optimize-sibling-calls)",
                      name);
    return true;
}

bool inclusive_compare(const struct figures *before, const struct figures *now, const char *name,
                       bool failed, GPtrArray *notes, GError **error)
{
    if (!inclusive_check(before, name, error)) {
        g_prefix_error(error, "the baseline needs --update, as in its run ");
        return false;
    }
    if (*figures_setting(before, SETTING_METHOD))
        return true;
    if (failed || *figures_setting_for(now, SETTING_TAIL_CALLS, name))
        return refuse(error,
                      "%s %s tail calls, which the bareperf that wrote the baseline left out of "
                      "its count (renew it with --update)",
                      name, failed ? "is over its limit, or made" : "makes");
    g_ptr_array_add(notes, g_strdup_printf("the baseline's count of %s has any interrupts in it, "
                                           "and this one has not (renew it with --update)",
                                           name));
    return true;
}
