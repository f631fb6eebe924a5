/* IBS samples in words. */
#include <inttypes.h>

#include "hal/amd-ibs/registers.h"
#include "host/stream/ibs.h"

/* As perf labels them. An address register has the label of its one field. */
static const char *const fetch_registers[BP_OP_REGISTERS] = {
    [BP_FETCH_CTL] = "ibs_fetch_ctl",
    [BP_FETCH_EXTD_CTL] = "ic_ibs_ext_ctl",
};

static const char *const op_registers[BP_OP_REGISTERS] = {
    [BP_OP_CTL] = "ibs_op_ctl",     [BP_OP_DATA] = "ibs_op_data",   [BP_OP_DATA2] = "ibs_op_data2",
    [BP_OP_DATA3] = "ibs_op_data3", [BP_OP_DATA4] = "ibs_op_data4",
};

static const char *source_name(const struct ibs_cpu *cpu, uint64_t source)
{
    switch (source) {
    case BP_IBS_SOURCE_LOCAL_CACHE:
        return "L3";
    case BP_IBS_SOURCE_NODE_CACHE:
        return cpu->capabilities & BP_IBS_CAP_ZEN4 ? "near cache" : "node cache";
    case BP_IBS_SOURCE_DRAM:
        return "DRAM";
    case BP_IBS_SOURCE_REMOTE_CACHE:
    case BP_IBS_SOURCE_FAR_CACHE:
        return "remote cache";
    case BP_IBS_SOURCE_SLOW_MEMORY:
        return "slow memory";
    case BP_IBS_SOURCE_IO:
        return "I/O";
    case BP_IBS_SOURCE_EXTENSION_MEMORY:
        return "extension memory";
    case BP_IBS_SOURCE_PEER_MEMORY:
        return "peer memory";
    default:
        return nullptr;
    }
}

const char *ibs_load_source(const struct ibs_cpu *cpu, const struct sample_record *sample)
{
    uint64_t l2_miss;

    if (!ibs_value(cpu, sample, IBS_OP_LOAD))
        return nullptr;
    if (ibs_value(cpu, sample, IBS_OP_UNCACHEABLE))
        return "uncached";
    if (!ibs_value(cpu, sample, IBS_OP_CACHE_MISS))
        return "L1";

    const bool knows_l2 = ibs_get(cpu, sample, IBS_OP_L2_MISS, &l2_miss);
    const uint64_t source = ibs_value(cpu, sample, IBS_OP_SOURCE);
    const bool joined = ibs_value(cpu, sample, IBS_OP_NO_MISS_BUFFER);

    /* The source means something only for a load that missed L2 as well. */
    if (knows_l2 && !l2_miss)
        return joined ? "miss in flight" : "L2";
    if (source == BP_IBS_SOURCE_DRAM && ibs_value(cpu, sample, IBS_OP_REMOTE_NODE))
        return "remote DRAM";
    if (source_name(cpu, source))
        return source_name(cpu, source);
    if (joined)
        return "miss in flight";
    return knows_l2 ? "beyond L2" : "beyond L1";
}

static void describe_field(GString *text, const struct ibs_cpu *cpu, enum ibs_field field,
                           uint64_t value)
{
    g_string_append_c(text, ' ');
    g_string_append(text, ibs_field_label(field));
    g_string_append_c(text, ' ');
    if (field == IBS_FETCH_PAGE_SIZE || field == IBS_OP_PAGE_SIZE) {
        const int thousands = __builtin_ctzll(value) / 10;

        g_string_append_printf(text, "%" PRIu64 "%cB", value >> 10 * thousands, " KMG"[thousands]);
        return;
    }
    /* Most are flags, and printf would be most of the time of a dump. */
    if (value <= 1)
        g_string_append_c(text, value ? '1' : '0');
    else
        g_string_append_printf(text, "%" PRIu64, value);
    if (field == IBS_OP_COUNTS_OPS)
        g_string_append(text, value ? "=uOps" : "=cycles");
    else if (field == IBS_OP_LINE_OWNED)
        g_string_append(text, value ? "=O-state" : "=M-state");
    else if (field == IBS_OP_SOURCE && source_name(cpu, value))
        g_string_append_printf(text, "=%s", source_name(cpu, value));
    else if (field == IBS_OP_WIDTH)
        g_string_append(text, " bytes");
}

char *ibs_describe(const struct ibs_cpu *cpu, const struct sample_record *sample)
{
    const char *const *names = sample->parts & BP_MASK_IBS_FETCH ? fetch_registers : op_registers;
    GString *text = g_string_new(nullptr);
    unsigned described = BP_OP_REGISTERS;

    for (enum ibs_field field = 0; field < IBS_FIELDS; field++) {
        const unsigned index = ibs_field_register(field);
        uint64_t value;

        if (!ibs_get(cpu, sample, field, &value))
            continue;
        if (index != described)
            g_string_append_printf(text, "%s%s: %016" PRIx64, text->len ? "\n" : "",
                                   names[index] ? names[index] : ibs_field_label(field),
                                   sample->ibs[index]);
        described = index;
        if (!ibs_field_is_address(field))
            describe_field(text, cpu, field, value);
    }
    return g_string_free(text, false);
}
