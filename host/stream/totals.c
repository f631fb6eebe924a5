/* Puts losses into words. */
#include "host/stream/totals.h"

#include <inttypes.h>

#include "host/base/error.h"

bool totals_complete(const struct totals *totals)
{
    return !totals->cut && totals->damaged_places == 0;
}

/* Adds "COUNT NOUN[s] REST", unless the count is 0. */
static void tell(GPtrArray *caveats, uint64_t count, const char *noun, const char *rest)
{
    if (count != 0)
        g_ptr_array_add(caveats, g_strdup_printf("%" PRIu64 " %s%s %s", count, noun,
                                                 count == 1 ? "" : "s", rest));
}

static void tell_of_target(GPtrArray *caveats, const struct totals *totals, const struct run *run)
{
    const struct loss_record *lost = &totals->lost;
    const double taken = (double)lost->samples + (double)totals->samples;
    const char *const remedy =
        run->agentless
            ? "give the kernel a larger area or period, or call bp_print_blocks() more often"
            : "enlarge it with -m, or sample less with -c or -F";
    g_autofree char *share =
        g_strdup_printf("lost (%.2f%%), as the ring was full (%s)",
                        taken > 0 ? 100 * (double)lost->samples / taken : 0, remedy);

    tell(caveats, lost->samples, "sample", share);
    tell(caveats, lost->task_records, "task record",
         "lost, so some tasks show as unknown (enlarge the ring with -m)");
    tell(caveats, lost->other_records, "other record", "lost (enlarge the ring with -m)");
    tell(caveats, lost->blocks, "block",
         run->settings.flags & BP_OVERWRITE ? "overwritten (enlarge the ring with -m to keep more)"
                                            : "missing, so samples and task names may be too");
    tell(caveats, totals->throttled, "time",
         "throttled, as samples came too fast (sample less with -c or -F)");
    tell(caveats, totals->cut_chains, "call chain", "cut short, and missing the outermost frames");
}

GPtrArray *totals_caveats(const struct totals *totals, const struct run *run)
{
    GPtrArray *caveats = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *skipped = g_strdup_printf("in the file: %" PRIu64
                                               " bytes were skipped, and what they held is missing",
                                               totals->damaged_bytes);

    if (totals->cut)
        g_ptr_array_add(caveats, g_strdup("the file is cut short: its end is missing, and only "
                                          "what came before is shown"));
    tell(caveats, totals->damaged_places, "damaged place", skipped);
    tell_of_target(caveats, totals, run);
    tell(caveats, totals->bad_records, "record", "malformed or past a limit, and left out");
    tell(caveats, totals->unknown_parts, "part",
         "of a kind unknown to this version, and skipped (use a newer bareperf)");
    tell(caveats, totals->late_records, "record",
         "out of time order, so a task or a map may be misnamed there");
    return caveats;
}

void totals_warn(const struct totals *totals, const struct run *run)
{
    g_autoptr(GPtrArray) caveats = totals_caveats(totals, run);

    for (guint i = 0; i < caveats->len; i++)
        warning("%s", (const char *)caveats->pdata[i]);
}
