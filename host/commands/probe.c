/* bareperf probe: what a CPU offers, and whether it works. */
#include <string.h>
#include <unistd.h>

#include "hal/x86/counters.h"
#include "hal/x86/probe.h"
#include "host/base/error.h"
#include "host/base/paths.h"
#include "host/base/text.h"
#include "host/cli/command.h"
#include "host/output/output.h"
#include "host/session/describe.h"
#include "host/session/inputs.h"
#include "host/session/refusal.h"
#include "host/session/target.h"
#include "host/stream/json.h"
#include "host/vpmu/cpuid_dump.h"
#include "kernel/counter/freestanding.h"

struct probe_options {
    bool json;
    const char *save;
    struct target_options target;
};

static const struct option_spec probe_options[] = {
    OPTION("json", 0, OPTION_SET, struct probe_options, json, nullptr, "print JSON"),
    OPTION("save", 0, OPTION_TEXT, struct probe_options, save, "FILE",
           "write a CPU model of the target, for --cpu-model; - prints it in place of the report"),
    {},
};

static const struct option_group groups[] = {
    {"Options", probe_options, 0},
    TARGET_OPTION_GROUPS(offsetof(struct probe_options, target)),
    {},
};

static bool ask_target(const struct target_options *options, struct bp_probe *probe, GError **error)
{
    const struct bp_bytes nothing = {};
    g_autoptr(Target) target = target_open(options, &(struct machine_setup){}, error);

    if (!target || !target_ask(target, BP_REQUEST_PROBE, nothing, nothing, error))
        return false;
    if (target->reply.status == BP_FORBIDDEN)
        return refuse(error, "the target's port has no probe hook (docs/porting.md shows one)");
    if (target->reply.status == BP_BUSY)
        return refuse(error, "the target is measuring, and can be probed when that has ended");
    if (target->reply.status != BP_OK)
        return refuse(error, "the target cannot be probed: %s", refusal_text(target->reply.status));
    if (target->reply_body->len != sizeof *probe)
        return refuse(error, "the target's probe is of another version (rebuild it with this "
                             "bareperf's library)");
    memcpy(probe, target->reply_body->data, sizeof *probe);
    return true;
}

/* The virtual PMU leaves CPUID's account of the caches to QEMU, so its model has to be asked. */
static char *model_text(const struct bp_probe *probe, const struct machine_options *machine,
                        GError **error)
{
    g_autoptr(VpmuCpuModel) model = describe_model(&probe->pmu, machine);
    g_autoptr(GArray) leaves = g_array_new(false, false, sizeof(struct vpmu_leaf));

    for (size_t i = 0; i < MIN(probe->leaf_count, BP_PROBE_LEAVES); i++) {
        const struct bp_probe_leaf *from = &probe->leaves[i];
        const struct vpmu_leaf leaf = {from->leaf,       from->subleaf,    from->answer.eax,
                                       from->answer.ebx, from->answer.ecx, from->answer.edx};

        g_array_append_val(leaves, leaf);
    }
    if (model || strncmp(probe->pmu.brand, VPMU_BRAND, strlen(VPMU_BRAND)) != 0)
        return vpmu_dump_to_model(leaves, model ? &model->geometry : nullptr);
    (void)refuse(error, "the target is a virtual PMU whose model is not known here (use the file "
                        "that it was started with)");
    return nullptr;
}

static bool save_model(const struct bp_probe *probe, const struct probe_options *options,
                       GError **error)
{
    g_autofree char *text = model_text(probe, &options->target.machine, error);
    struct output *output = text ? output_open(options->save, nullptr, error) : nullptr;

    if (!output)
        return false;
    output_text(output, text);
    return output_close(output, error);
}

/* It is padded with blanks, and need not end in a zero. */
static void put_cpuid_text(json_object *json, const char *key, const char *text, gssize size)
{
    g_autofree char *whole = text_printable(text, size);

    json_put_text(json, key, g_strstrip(whole));
}

static json_object *add_test(json_object *tests, const char *name, struct bp_judgement judgement)
{
    static const char *const verdicts[] = {
        [BP_VERDICT_ABSENT] = "absent",
        [BP_VERDICT_WORKS] = "ok",
        [BP_VERDICT_BROKEN] = "failed",
    };
    json_object *test = json_put_object(tests, name);

    json_put_text(test, "verdict", verdicts[judgement.verdict]);
    json_put_text(test, "reason", judgement.reason);
    return test;
}

static void add_counters(json_object *json, json_object *tests, const struct bp_probe *probe)
{
    uint32_t general = 0;
    uint32_t fixed = 0;

    BP_FOR_EACH_BIT (slot, probe->slots & (BP_BIT(BP_X86_SLOTS) - 1)) {
        const struct bp_probe_counter *result = &probe->counters[slot];
        const struct bp_judgement judgement = bp_probe_judge_counter(probe, slot);
        g_autofree char *name =
            g_strdup_printf("%s %u", bp_x86_is_fixed(slot) ? "fixed" : "counter",
                            (unsigned)slot % BP_X86_MAX_COUNTERS);
        json_object *test = add_test(tests, name, judgement);

        if (result->finding)
            continue;
        *(bp_x86_is_fixed(slot) ? &fixed : &general) += judgement.verdict == BP_VERDICT_WORKS;
        json_put_number(test, "width", result->width);
        json_put_number(test, "count", result->count);
        json_put_number(test, "count_as_user", result->filtered);
        json_put_number(test, "nmis", result->nmis);
    }
    json_put_number(json, "counters", general);
    json_put_number(json, "fixed_counters", fixed);
    json_put_number(json, "counters_promised", probe->caps.counters);
}

static void add_ibs(json_object *json, json_object *tests, const struct bp_probe *probe,
                    enum bp_ibs_unit unit)
{
    const char *name = unit == BP_IBS_OP ? "ibs_op" : "ibs_fetch";
    const struct bp_probe_ibs *result = &probe->ibs[unit];
    const struct bp_judgement judgement = bp_probe_judge_ibs(probe, unit);
    json_object *test = add_test(tests, name, judgement);

    json_put_flag(json, name, judgement.verdict == BP_VERDICT_WORKS);
    if (result->samples == 0)
        return;
    json_put_number(test, "samples", result->samples);
    json_put_number(test, "rounds_apart", result->rounds);
    json_put_number(test, "right_address", result->in_loop);
    json_put_number(test, "right_fields", result->consistent);
}

static json_object *as_json(const struct bp_probe *probe)
{
    const struct bp_x86_caps *caps = &probe->caps;
    const struct bp_judgement whole = bp_probe_judge(probe);
    json_object *json = json_object_new_object();
    json_object *tests = json_object_new_object();
    json_object *errata = json_object_new_array();

    json_put_flag(json, "passed", whole.verdict == BP_VERDICT_WORKS);
    json_put_text(json, "reason", whole.reason);
    put_cpuid_text(json, "vendor", probe->pmu.vendor, sizeof probe->pmu.vendor);
    put_cpuid_text(json, "brand", probe->pmu.brand, sizeof probe->pmu.brand);
    json_put_number(json, "family", caps->family);
    json_put_number(json, "model", caps->model);
    json_put_number(json, "stepping", caps->stepping);
    json_put_flag(json, "hypervisor", caps->features & BP_X86_HYPERVISOR);
    json_put_flag(json, "hybrid", caps->features & BP_X86_HYBRID);
    json_put_flag(json, "timer", probe->pmu.findings & BP_FOUND_TIMER_SAMPLING);
    add_counters(json, tests, probe);
    add_ibs(json, tests, probe, BP_IBS_FETCH);
    add_ibs(json, tests, probe, BP_IBS_OP);
    json_put_number(json, "ibs_capabilities", caps->ibs);
    for (unsigned erratum = 1; bp_x86_describe_erratum(erratum); erratum <<= 1) {
        if (caps->errata & erratum)
            json_object_array_add(errata, json_object_new_string(bp_x86_describe_erratum(erratum)));
    }
    json_object_object_add(json, "errata", errata);
    json_object_object_add(json, "tests", tests);
    return json;
}

static void put_character(void *output, char character)
{
    output_char(output, character);
}

static bool print_probe(const struct bp_probe *probe, bool json, GError **error)
{
    struct output *output = output_open(nullptr, nullptr, error);

    if (!output)
        return false;
    if (json)
        output_json(output, as_json(probe), true);
    else
        bp_probe_write(probe, &(struct bp_printer){put_character, output});
    return output_close(output, error);
}

static bool prints_model(const struct probe_options *options)
{
    return options->save && path_descriptor(options->save) == STDOUT_FILENO;
}

static bool check_usage(const struct probe_options *options, const struct operands *operands,
                        GError **error)
{
    const struct measure_options measure = {.target = options->target};

    if (operands->words[0] || operands->rest)
        return refuse(error, "probe runs no program: choose a CPU with --target or --cpu-model");
    if (options->json && prints_model(options))
        return refuse(error, "--json and --save %s both want standard output (save to a file)",
                      options->save);
    return measure_spares_inputs(&measure, nullptr, options->save, error);
}

static int run_probe(void *values, const struct operands *operands, GError **error)
{
    const struct probe_options *options = values;
    struct bp_probe probe;

    if (!check_usage(options, operands, error) || !ask_target(&options->target, &probe, error) ||
        (!prints_model(options) && !print_probe(&probe, options->json, error)) ||
        (options->save && !save_model(&probe, options, error)))
        return STATUS_BAD_INPUT;

    const struct bp_judgement whole = bp_probe_judge(&probe);

    if (whole.verdict == BP_VERDICT_WORKS)
        return STATUS_OK;
    if (prints_model(options))
        note("the probe failed: %s", whole.reason);
    return STATUS_BAD_VERDICT;
}

const struct command probe_command = {
    .name = "probe",
    .summary = "test what a CPU's counters and IBS can do",
    .usage = "[OPTION...] --target LINK\n[OPTION...] [--cpu-model NAME|FILE | --accel kvm]",
    .description =
        "Tries each counter and IBS unit that CPUID promises, on one CPU of the target. With no "
        "--target it boots the reference kernel, on the virtual PMU or under KVM. The status is 1 "
        "if something that was promised is broken, or if no counter works.",
    .operands = OPERANDS_WORDS,
    .groups = groups,
    .size = sizeof(struct probe_options),
    .run = run_probe,
};
