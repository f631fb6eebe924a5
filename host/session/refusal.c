/* Turns the status of a reply into a message that names the way out. */
#include "host/session/refusal.h"

#include "host/base/error.h"
#include "kernel/counter/status.h"

const char *refusal_text(uint32_t status)
{
    switch (status) {
    case BP_BUSY:
        return "a measurement of its own has the buffers or the counters";
    case BP_UNSUPPORTED:
        return "its port lacks that feature";
    case BP_INVALID:
        return "it found the request malformed";
    case BP_TOO_MANY:
        return "more events would be open than it was built for";
    case BP_NO_MEMORY:
        return "it is out of memory";
    case BP_FORBIDDEN:
        return "it was not booted to allow that";
    case BP_NOT_EXECUTABLE:
        return "that is no program for its kernel";
    default:
        return "it gave a reason that this bareperf does not know";
    }
}

static char *group_around(const struct event_list *list, uint32_t member)
{
    GString *text = g_string_new(nullptr);

    for (uint32_t i = 0; i < list->count; i++) {
        if (list->events[i].flags & BP_EVENT_GROUPED)
            g_string_append_printf(text, ",%s", list->names[i]);
        else if (i <= member)
            g_string_printf(text, "{%s", list->names[i]);
        else
            break;
    }
    return g_string_free(g_string_append_c(text, '}'), false);
}

static const char *way_around(const struct bp_event *event, const struct bp_pmu_report *pmu)
{
    if (!(event->flags & BP_EVENT_PRECISE))
        return "see bareperf probe";
    return pmu->ibs_capabilities ? "try it without :p, or cycles:p"
                                 : "leave out :p, which needs IBS";
}

static bool explain_lack(uint32_t culprit, const struct event_list *list,
                         const struct bp_pmu_report *pmu, GError **error)
{
    if (culprit == BP_LACKS_TASKS)
        return refuse(error, "the target's kernel reports no tasks (measure its CPUs with -a, or "
                             "give its port each_task)");
    if (culprit == BP_LACKS_CHAINS)
        return refuse(
            error,
            "the target's kernel takes no call chains (leave out -g, or give its port readable)");
    if (culprit >= list->count)
        return refuse(error, "the target cannot measure this: %s", refusal_text(BP_UNSUPPORTED));
    if (list->events[culprit].type == BP_TYPE_SOFTWARE)
        return refuse(error, "%s is not reported by the target's kernel (its port lacks the hook)",
                      list->names[culprit]);
    return refuse(error, "%s is not supported by the target's CPU (%s)", list->names[culprit],
                  way_around(&list->events[culprit], pmu));
}

bool refusal_explain(const struct bp_reply *reply, const struct event_list *list,
                     const struct bp_pmu_report *pmu, GError **error)
{
    const uint32_t culprit = reply->value;

    if (reply->status == BP_NO_TASK)
        return refuse(error, "the target has no task %u (ps in its shell lists them)", culprit);
    if (reply->status == BP_NO_CPU)
        return refuse(error, "there is no CPU %u in the target", culprit);
    if (reply->status == BP_UNSUPPORTED)
        return explain_lack(culprit, list, pmu, error);
    if (reply->status == BP_GROUP_TOO_BIG && culprit < list->count) {
        g_autofree char *group = group_around(list, culprit);

        return refuse(error, "the group %s does not fit on the CPU's %d counters (split it)", group,
                      pmu->counters + pmu->fixed_counters);
    }
    return refuse(error, "the target cannot measure this: %s", refusal_text(reply->status));
}
