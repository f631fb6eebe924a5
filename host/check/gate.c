/* The steps of a check, and of an update. */
#include "host/check/gate.h"

#include <errno.h>
#include <unistd.h>

#include "host/check/baseline.h"
#include "host/check/update.h"
#include "host/machine/interrupt.h"

static struct benchmark *benchmark_at(const struct gate *gate, guint index)
{
    return gate->suite->benchmarks->pdata[index];
}

static const struct figures *before(const struct gate *gate, guint index)
{
    return g_tree_lookup(gate->baseline, benchmark_at(gate, index)->name);
}

static bool measure(struct gate *gate, bool updating, GError **error)
{
    for (guint i = 0; i < gate->suite->benchmarks->len; i++) {
        struct verdict *verdict = verdict_new(benchmark_at(gate, i)->name);

        g_ptr_array_add(gate->verdicts, verdict);
        /* A suite says all there is to say, so what it no longer names drops out. */
        benchmark_choose_events(benchmark_at(gate, i),
                                updating && gate->whole ? nullptr : before(gate, i));
        if (!updating && !before(gate, i))
            verdict_withhold(verdict, g_error_new(BAREPERF_ERROR, STATUS_BAD_INPUT,
                                                  "%s has no benchmark [%s] (add it with --update)",
                                                  gate->path, verdict->name));
    }
    gate->plan.twice = updating;
    jobs_run(gate->suite->benchmarks, gate->verdicts, &gate->plan);
    return !interrupt_signal() ||
           fail_with(error, STATUS_SIGNAL + interrupt_signal(), "interrupted");
}

static gboolean warn_if_gone(void *name, void *, void *suite)
{
    if (!suite_find(suite, name))
        warning("the baseline has [%s], which the suite has not (--update drops it)", (char *)name);
    return false;
}

bool gate_check(struct gate *gate, GError **error)
{
    gate->baseline = baseline_load(gate->path, error);
    if (!gate->baseline || !measure(gate, false, error))
        return false;
    if (gate->whole)
        g_tree_foreach(gate->baseline, warn_if_gone, gate->suite);
    for (guint i = 0; i < gate->verdicts->len; i++) {
        struct verdict *verdict = gate->verdicts->pdata[i];

        if (!verdict->error)
            verdict_compare(verdict, benchmark_at(gate, i)->limits, before(gate, i));
    }
    return true;
}

bool gate_update(struct gate *gate, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(gate->path);
    g_autoptr(GTree) fresh = text_tree_new(nullptr, nullptr);
    const struct update update = {gate->path, fresh, gate->whole};
    bool good = true;

    if (access(folder, W_OK | X_OK) != 0)
        return refuse(error, "cannot write %s: %s", gate->path, g_strerror(errno));
    for (guint i = 0; i < gate->suite->benchmarks->len; i++)
        g_tree_insert(fresh, benchmark_at(gate, i)->name, nullptr);
    gate->baseline = update_load(&update, error);
    if (!gate->baseline || !measure(gate, true, error))
        return false;
    for (guint i = 0; i < gate->verdicts->len; i++) {
        struct verdict *verdict = gate->verdicts->pdata[i];

        if (!verdict->error)
            verdict_record(verdict, benchmark_at(gate, i)->limits, before(gate, i));
        g_tree_insert(fresh, verdict->name, verdict->now);
        good = good && !verdict->error;
    }
    if (good)
        return update_save(&update, error);
    for (guint i = 0; i < gate->verdicts->len; i++)
        verdict_unrecord(gate->verdicts->pdata[i]);
    return true;
}
