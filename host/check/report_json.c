/* Verdicts as one JSON object. */
#include "host/check/report.h"
#include "host/stream/json.h"

static json_object *append_change(json_object *array, const struct change *change)
{
    json_object *object = json_append_object(array);

    json_put_text(object, "event", change->key.event);
    json_put_text(object, "kind", figure_kind_names[change->key.kind]);
    json_put_text(object, "name", *change->key.name ? change->key.name : nullptr);
    json_object_object_add(object, "baseline",
                           change->is_new ? nullptr : json_object_new_uint64(change->before));
    json_put_number(object, "count", change->now);
    return object;
}

static json_object *limit_of(const struct change *change)
{
    g_autofree char *text = g_strdelimit(limit_text(change->share), "%", '\0');

    return change->gates ? json_object_new_double_s(g_ascii_strtod(text, nullptr), text) : nullptr;
}

static void append_verdict(json_object *array, const struct verdict *verdict)
{
    json_object *object = json_append_object(array);

    json_put_text(object, "name", verdict->name);
    json_put_text(object, "verdict", outcome_names[verdict->outcome]);
    json_put_text(object, "error", verdict->error ? verdict->error->message : nullptr);
    json_put_texts(object, "notes", verdict->notes);

    json_object *counts = json_put_array(object, "counts");
    json_object *grown = json_put_array(object, "grown");

    for (guint i = 0; i < verdict->changes->len; i++) {
        const struct change *change = &g_array_index(verdict->changes, struct change, i);
        json_object *count = append_change(counts, change);

        json_put_flag(count, "modelled", change->modelled);
        json_object_object_add(count, "limit_percent", limit_of(change));
        json_put_text(count, "verdict", outcome_names[change->outcome]);
    }
    for (guint i = 0; i < verdict->growth->len; i++)
        append_change(grown, &g_array_index(verdict->growth, struct change, i));
}

void check_report_json(struct output *output, const GPtrArray *verdicts)
{
    json_object *root = json_object_new_object();

    json_put_flag(root, "passed",
                  !report_count(verdicts, OUTCOME_FAILED) &&
                      !report_count(verdicts, OUTCOME_ERROR));

    json_object *benchmarks = json_put_array(root, "benchmarks");

    for (guint i = 0; i < verdicts->len; i++)
        append_verdict(benchmarks, verdicts->pdata[i]);
    output_json(output, root, true);
}
