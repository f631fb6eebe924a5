/* One entry for each record: as `perf script` lays it out, or as a line of JSON. */
#ifndef HOST_OUTPUT_SCRIPT_H
#define HOST_OUTPUT_SCRIPT_H

#include "host/output/view.h"

struct script_options {
    struct view_choice view;
    const char *fields;
    bool json;
    bool header;
    bool dump;
    bool nanoseconds;
    bool hide_chains;
    bool inlines;
    bool task_records;
    bool mmap_records;
    bool loss_records;
};

extern const struct view script_view;
extern const struct view script_json_view;

/* In a run with chains, even a sample that has none takes that form, so that parsers meet one. */
static inline bool script_shows_chain(const struct script_options *options, const struct run *run,
                                      const struct sample_record *sample)
{
    const bool all = run->origin != RUN_PERF && (run->settings.flags & BP_CHAINS);

    return !options->hide_chains && (all || (sample->parts & BP_MASK_CHAIN));
}

/* Whether a record that is no sample is shown, with these options. */
bool script_shows(const struct script_options *options, enum record_kind kind);

/* The rest of such a record's line, after the time. */
void script_print_record(struct output *output, struct input *input, const struct record *record,
                         const struct place *place);

/* Its tag, and its bytes as a quoted string if they are text, or else in hex. */
void script_print_payload(struct output *output, const struct payload *payload);

/* What -D adds below a record: its bytes, its mask, its raw chain and its IBS fields. */
void script_dump(struct output *output, const struct run *run, const struct record *record);

/* Its bytes if they are printable text, or else nullptr. Free it. */
char *script_payload_text(const struct payload *payload);

/* The bytes in hex. Free it. */
char *script_hex(struct bp_bytes bytes);

const char *script_counts_kind(enum bp_counts_kind kind);

#endif
