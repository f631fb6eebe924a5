/* Where there is any doubt about what a limit applies to, there is no verdict. */
#include "host/check/verdict.h"

#include <inttypes.h>
#include <string.h>

#include "host/base/text.h"
#include "host/check/inclusive.h"
#include "host/check/settings.h"

const char *const outcome_names[OUTCOMES] = {"shown",  "passed",   "improved",
                                             "failed", "recorded", "error"};

static GArray *changes_new(void)
{
    return g_array_new(false, false, sizeof(struct change));
}

struct verdict *verdict_new(const char *name)
{
    struct verdict *verdict = g_new0(struct verdict, 1);

    verdict->name = g_strdup(name);
    verdict->changes = changes_new();
    verdict->growth = changes_new();
    verdict->notes = g_ptr_array_new_with_free_func(g_free);
    return verdict;
}

void verdict_free(struct verdict *verdict)
{
    g_array_unref(verdict->changes);
    g_array_unref(verdict->growth);
    g_ptr_array_unref(verdict->notes);
    g_clear_error(&verdict->error);
    g_clear_pointer(&verdict->now, figures_free);
    g_free(verdict->log);
    g_free(verdict->name);
    g_free(verdict);
}

void verdict_withhold(struct verdict *verdict, GError *error)
{
    verdict->outcome = OUTCOME_ERROR;
    verdict->error = error;
    g_array_set_size(verdict->changes, 0);
}

enum exit_status verdict_status(const struct verdict *verdict)
{
    if (verdict->error)
        return error_status(verdict->error);
    return verdict->outcome == OUTCOME_FAILED ? STATUS_BAD_VERDICT : STATUS_OK;
}

char *change_label(const struct change *change)
{
    const struct figure_key *key = &change->key;

    if (key->kind == FIGURE_TOTAL)
        return g_strdup(key->event);
    return g_strdup_printf("%s in %s %s", key->event, figure_kind_names[key->kind], key->name);
}

/* Its own total says whether an event is modelled. */
static struct change *add_change(GArray *changes, const struct figures *now,
                                 const struct counted *counted)
{
    const struct counted *total =
        figures_find(now, (struct figure_key){FIGURE_TOTAL, counted->key.event, ""});
    const struct change change = {counted->key, .now = counted->count, .modelled = total->modelled};

    g_array_append_val(changes, change);
    return &g_array_index(changes, struct change, changes->len - 1);
}

static bool is_named(const struct figure_key *key, const char *name)
{
    return g_str_equal(key->name, name) || (g_str_has_prefix(key->name, name) &&
                                            g_str_equal(key->name + strlen(name), KERNEL_FUNCTION));
}

/* A region and a function may have the same name. Each then has the limit. */
static bool apply_named_limit(GArray *changes, const struct limit *limit, const struct figures *now,
                              GError **error)
{
    struct nearest nearest = {.word = limit->name};
    const guint first = changes->len;

    for (int kind = FIGURE_REGION; kind <= FIGURE_FUNCTION; kind++) {
        g_autoptr(GPtrArray) list = figures_list(now, kind, limit->event);

        for (guint i = 0; i < list->len; i++) {
            const struct counted *counted = list->pdata[i];

            nearest_offer(&nearest, counted->key.name);
            if (!is_named(&counted->key, limit->name))
                continue;
            if (kind == FIGURE_FUNCTION && !inclusive_check(now, counted->key.name, error))
                return false;

            struct change *change = add_change(changes, now, counted);

            change->gates = true;
            change->share = limit->share;
            break;
        }
    }
    if (changes->len > first)
        return true;
    if (nearest.best)
        return refuse(error, "the limit on %s@%s matches nothing that ran (did you mean %s?)",
                      limit->event, limit->name, nearest.best);
    return refuse(error,
                  "the limit on %s@%s matches nothing that ran (a function that was inlined "
                  "has no count of its own, nor has a region under --vm)",
                  limit->event, limit->name);
}

static bool has_change(const GArray *changes, const struct counted *counted)
{
    for (guint i = 0; i < changes->len; i++) {
        const struct figure_key *key = &g_array_index(changes, struct change, i).key;

        if (key->kind == counted->key.kind && key->event == counted->key.event &&
            key->name == counted->key.name)
            return true;
    }
    return false;
}

struct gates {
    bool some;
    bool modelled;
    bool counted;
};

static struct gates survey_gates(const GArray *changes)
{
    struct gates gates = {};

    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);

        gates.some |= change->gates;
        gates.modelled |= change->gates && change->modelled;
        gates.counted |= change->gates && change->now > 0;
    }
    return gates;
}

static bool check_gates(struct gates gates, GError **error)
{
    if (!gates.some)
        return refuse(error,
                      "nothing would gate, as every event is modelled (add an exact one such "
                      "as instructions, or give a --limit EVENT=PERCENT%%)");
    return gates.counted || refuse(error, "every count that gates is zero (see that the events' "
                                          "modes, and --from and --until, take in some code)");
}

static bool list_totals(GArray *changes, const GArray *limits, const struct figures *now,
                        GError **error)
{
    g_autoptr(GPtrArray) totals = figures_list(now, FIGURE_TOTAL, nullptr);
    g_autoptr(GPtrArray) limited = limits_events(limits);

    for (guint i = 0; i < limited->len; i++) {
        const char *const event = limited->pdata[i];

        if (!figures_find(now, (struct figure_key){FIGURE_TOTAL, event, ""}))
            return refuse(error, "the limit on %s matches no event (give each its own)", event);
    }
    for (guint i = 0; i < totals->len; i++) {
        struct change *change = add_change(changes, now, totals->pdata[i]);

        change->gates = limits_of_total(limits, totals->pdata[i], &change->share);
    }
    return true;
}

/* Lists what is to be shown of `now`, and marks what gates. */
static bool list_changes(GArray *changes, const GArray *limits, const struct figures *now,
                         GError **error)
{
    g_autoptr(GPtrArray) regions = figures_list(now, FIGURE_REGION, nullptr);

    if (!list_totals(changes, limits, now, error))
        return false;
    for (guint i = 0; i < limits->len; i++) {
        const struct limit *limit = &g_array_index(limits, struct limit, i);

        if (*limit->name && !apply_named_limit(changes, limit, now, error))
            return false;
    }

    g_autoptr(GArray) limited = g_array_copy(changes);

    for (guint i = 0; i < regions->len; i++) {
        if (!has_change(limited, regions->pdata[i]))
            add_change(changes, now, regions->pdata[i]);
    }
    return check_gates(survey_gates(changes), error);
}

static void set_before(GArray *changes, const struct figures *before)
{
    for (guint i = 0; i < changes->len; i++) {
        struct change *change = &g_array_index(changes, struct change, i);
        const struct counted *counted = before ? figures_find(before, change->key) : nullptr;

        change->is_new = !counted;
        change->before = counted ? counted->count : 0;
    }
}

static int by_growth(const void *first, const void *second)
{
    const struct change *a = first;
    const struct change *b = second;

    return (a->now - a->before < b->now - b->before) - (a->now - a->before > b->now - b->before);
}

static void find_growth(struct verdict *verdict, const char *event, const struct figures *before)
{
    g_autoptr(GPtrArray) functions = figures_list(verdict->now, FIGURE_FUNCTION, event);
    g_autoptr(GPtrArray) known = figures_list(before, FIGURE_FUNCTION, event);
    g_autoptr(GArray) grown = changes_new();

    if (known->len == 0)
        g_ptr_array_add(
            verdict->notes,
            g_strdup_printf("the baseline has no %s by function, as it was made with no "
                            "limit on them",
                            event));
    for (guint i = 0; known->len > 0 && i < functions->len; i++) {
        const struct counted *now = functions->pdata[i];
        const struct counted *old = figures_find(before, now->key);
        const struct change change = {now->key, old ? old->own : 0, now->own, .is_new = !old};

        if (change.now > change.before)
            g_array_append_val(grown, change);
    }
    g_array_sort(grown, by_growth);
    g_array_append_vals(verdict->growth, grown->data, grown->len);
}

static bool judge_change(struct change *change, GError **error)
{
    if (change->is_new && (change->gates || change->key.kind == FIGURE_TOTAL)) {
        g_autofree char *label = change_label(change);

        return refuse(error, "the baseline has no count of %s (add it with --update)", label);
    }
    if (!change->gates)
        change->outcome = OUTCOME_SHOWN;
    else if (limit_is_exceeded(change->share, change->before, change->now))
        change->outcome = OUTCOME_FAILED;
    else
        change->outcome = change->now < change->before ? OUTCOME_IMPROVED : OUTCOME_PASSED;
    return true;
}

static bool check_functions(struct verdict *verdict, const struct figures *before, GError **error)
{
    for (guint i = 0; i < verdict->changes->len; i++) {
        const struct change *change = &g_array_index(verdict->changes, struct change, i);

        if (change->key.kind == FIGURE_FUNCTION &&
            !inclusive_compare(before, verdict->now, change->key.name,
                               change->outcome == OUTCOME_FAILED, verdict->notes, error))
            return false;
    }
    return true;
}

static bool judge(struct verdict *verdict, const GArray *limits, const struct figures *before,
                  GError **error)
{
    g_autoptr(GPtrArray) explained = g_ptr_array_new();

    if (!list_changes(verdict->changes, limits, verdict->now, error) ||
        !settings_compare(before, verdict->now, survey_gates(verdict->changes).modelled,
                          verdict->notes, error))
        return false;
    set_before(verdict->changes, before);
    for (guint i = 0; i < verdict->changes->len; i++) {
        if (!judge_change(&g_array_index(verdict->changes, struct change, i), error))
            return false;
    }
    if (!check_functions(verdict, before, error))
        return false;
    for (guint i = 0; i < verdict->changes->len; i++) {
        const struct change *change = &g_array_index(verdict->changes, struct change, i);

        verdict->outcome = MAX(verdict->outcome, change->outcome);
        if (change->outcome == OUTCOME_FAILED &&
            !g_ptr_array_find(explained, change->key.event, nullptr)) {
            g_ptr_array_add(explained, (void *)change->key.event);
            find_growth(verdict, change->key.event, before);
        }
    }
    return true;
}

void verdict_compare(struct verdict *verdict, const GArray *limits, const struct figures *before)
{
    GError *error = nullptr;

    if (!judge(verdict, limits, before, &error))
        verdict_withhold(verdict, error);
}

static void set_outcomes(struct verdict *verdict, enum outcome outcome)
{
    verdict->outcome = outcome;
    for (guint i = 0; i < verdict->changes->len; i++)
        g_array_index(verdict->changes, struct change, i).outcome = outcome;
}

void verdict_record(struct verdict *verdict, const GArray *limits, const struct figures *before)
{
    GError *error = nullptr;

    if (!list_changes(verdict->changes, limits, verdict->now, &error)) {
        verdict_withhold(verdict, error);
        return;
    }
    set_before(verdict->changes, before);
    settings_note_accepted(before, verdict->now, verdict->notes);
    set_outcomes(verdict, OUTCOME_RECORDED);
}

void verdict_unrecord(struct verdict *verdict)
{
    if (!verdict->error)
        set_outcomes(verdict, OUTCOME_SHOWN);
}

bool verdict_check_spread(const GArray *limits, const struct figures *first,
                          const struct figures *second, GError **error)
{
    const char *const cause = figures_setting(second, SETTING_UNREPEATABLE);
    g_autoptr(GArray) changes = changes_new();

    if (!list_changes(changes, limits, second, error))
        return false;
    set_before(changes, first);
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        const uint64_t low = MIN(change->before, change->now);
        const uint64_t high = MAX(change->before, change->now);

        if (!change->gates || !limit_is_exceeded(change->share, low, high))
            continue;

        g_autofree char *label = change_label(change);
        g_autofree char *limit = limit_text(change->share);

        return refuse(error,
                      "two runs counted %" PRIu64 " and %" PRIu64 " %s, %.3g%% apart, so the "
                      "limit of %s is too tight: %s (raise the limit, or leave that out)",
                      low, high, label, 100.0 * (double)(high - low) / (double)MAX(low, 1), limit,
                      *cause ? cause
                             : "something from outside the machine differs from run to run");
    }
    return true;
}
