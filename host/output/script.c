/* Samples, laid out as `perf script` does, so that the tools which read that read this. */
#include "host/output/script.h"

#include <inttypes.h>
#include <string.h>

#include "host/base/error.h"
#include "host/output/summary.h"

enum field {
    FIELD_COMM = 1 << 0,
    FIELD_PID = 1 << 1,
    FIELD_TID = 1 << 2,
    FIELD_CPU = 1 << 3,
    FIELD_TIME = 1 << 4,
    FIELD_PERIOD = 1 << 5,
    FIELD_EVENT = 1 << 6,
    FIELD_ADDR = 1 << 7,
    FIELD_IP = 1 << 8,
    FIELD_SYM = 1 << 9,
    FIELD_SYMOFF = 1 << 10,
    FIELD_DSO = 1 << 11,
    FIELD_SRCLINE = 1 << 12,
    USUAL_FIELDS = (FIELD_SRCLINE - 1) & ~(FIELD_PID | FIELD_ADDR),
};

static const char *const field_names[] = {"comm",   "pid",   "tid",     "cpu",  "time",
                                          "period", "event", "addr",    "ip",   "sym",
                                          "symoff", "dso",   "srcline", nullptr};

/* perf's widths. */
enum {
    COMM_WIDTH = 16,
    ID_WIDTH = 5,
    CPU_WIDTH = 3,
    SECONDS_WIDTH = 5,
    PERIOD_WIDTH = 10,
    ADDRESS_WIDTH = 16,
};

enum {
    TEXTS_SIZE_MAX = 64 << 20 /* past this they are made anew: each may hold a long name */
};

/* The text of a frame, as it was last printed for some place. Each line starts with the address. */
struct frame_text {
    uint64_t address;
    char *text;
    size_t size;
};

struct script {
    const struct script_options *options;
    struct input *input;
    struct output *output;
    unsigned fields;
    int event_width;
    GArray *texts; /* struct frame_text: for each place, as a return address and not */
    GStringChunk *strings;
    size_t strings_size;
};

static bool parse_fields(const char *list, unsigned *fields, GError **error)
{
    g_auto(GStrv) words = g_strsplit(list, ",", -1);

    *fields = list[0] == '+' || list[0] == '-' ? USUAL_FIELDS : 0;
    for (char **word = words; *word; word++) {
        const char *name = *word + strspn(*word, "+-");
        unsigned bit = 0;

        while (field_names[bit] && strcmp(field_names[bit], name) != 0)
            bit++;
        if (!field_names[bit]) {
            g_autofree char *all = g_strjoinv(", ", (char **)field_names);

            return refuse(error, "unknown field '%s' (choose from %s)", name, all);
        }
        *fields = **word == '-' ? *fields & ~(1U << bit) : *fields | 1U << bit;
    }
    return true;
}

static void print_id(struct output *output, uint32_t id, int width)
{
    if (id == UINT32_MAX)
        output_padded(output, "-1", width);
    else
        output_decimal(output, id, width, ' ');
}

static void print_time(const struct script *script, uint64_t time)
{
    const uint64_t second = 1000000000;

    output_decimal(script->output, time / second, SECONDS_WIDTH, ' ');
    output_char(script->output, '.');
    if (script->options->nanoseconds)
        output_decimal(script->output, time % second, 9, '0');
    else
        output_decimal(script->output, time % second / 1000, 6, '0');
    output_text(script->output, ": ");
}

static void print_start(const struct script *script, const struct record *record, const char *comm,
                        bool chained)
{
    struct output *output = script->output;
    const unsigned ids = script->fields & (FIELD_PID | FIELD_TID);

    if (script->fields & FIELD_COMM) {
        output_padded(output, comm, chained ? 0 : COMM_WIDTH);
        output_char(output, ' ');
    }
    if (ids != 0)
        print_id(output, ids & FIELD_PID ? record->task.pid : record->task.tid, ID_WIDTH);
    if (ids == (FIELD_PID | FIELD_TID)) {
        output_char(output, '/');
        print_id(output, record->task.tid, -ID_WIDTH);
    }
    if (ids != 0)
        output_char(output, ' ');
    if ((script->fields & FIELD_CPU) && record->cpu != RECORD_NO_CPU) {
        output_char(output, '[');
        output_decimal(output, record->cpu, CPU_WIDTH, '0');
        output_text(output, "] ");
    }
    if (script->fields & FIELD_TIME)
        print_time(script, record->time);
}

static void put_address(char *text, uint64_t address)
{
    char *digit = text + ADDRESS_WIDTH;

    memset(text, ' ', ADDRESS_WIDTH);
    do {
        *--digit = "0123456789abcdef"[address % 16];
        address /= 16;
    } while (address != 0);
}

/* Another process has the same code elsewhere. Names are printable, and so hold no tab. */
static void change_address(struct frame_text *known, uint64_t address)
{
    known->address = address;
    put_address(known->text, address);
    for (char *tab = known->text; (tab = strchr(tab, '\t'));)
        put_address(++tab, address);
}

static void append_location(GString *text, unsigned fields, const struct frame *frame,
                            const struct source_line *line)
{
    const struct place *place = frame->place;
    const bool inlined = line && line->function;

    g_string_set_size(text, text->len + ADDRESS_WIDTH);
    put_address(text->str + text->len - ADDRESS_WIDTH, frame->address);
    if (fields & FIELD_SYM)
        g_string_append(g_string_append_c(text, ' '),
                        inlined ? line->function : place_symbol_name(place));
    if ((fields & FIELD_SYM) && (fields & FIELD_SYMOFF) && place->symbol)
        g_string_append_printf(text, "+0x%" PRIx64,
                               place->address - place->symbol->start + frame->is_return);
    if (inlined)
        g_string_append(text, " (inlined)");
    else if (fields & FIELD_DSO)
        g_string_append_printf(text, " (%s)", place->image ? place->image->path : "[unknown]");
}

/* One line, or one for each inlined function; the last has no newline. */
static struct frame_text describe_frame(struct script *script, const struct frame *frame,
                                        bool chained)
{
    const bool inlines = chained && script->options->inlines;
    const bool lines = script->fields & FIELD_SRCLINE;
    const struct source_line *line = inlines ? place_source(frame->place)
                                     : lines ? place_line(frame->place)
                                             : nullptr;
    g_autoptr(GString) text = g_string_new(nullptr);

    do {
        if (text->len != 0)
            g_string_append(text, "\n\t");
        append_location(text, script->fields, frame, inlines ? line : nullptr);
        if (lines)
            g_string_append_printf(text, "\n  %s", line->text);
        line = inlines ? line->outer : nullptr;
    } while (line);
    script->strings_size += text->len;
    return (struct frame_text){frame->address, g_string_chunk_insert(script->strings, text->str),
                               text->len};
}

/* Frames are nine tenths of the text, and the same few come again and again. */
static void print_frame(struct script *script, const struct frame *frame, bool chained)
{
    const guint index = 3 * frame->place->id + chained + frame->is_return;

    if (script->strings_size > TEXTS_SIZE_MAX) {
        g_array_set_size(script->texts, 0);
        g_string_chunk_clear(script->strings);
        script->strings_size = 0;
    }
    if (index >= script->texts->len)
        g_array_set_size(script->texts, index + 1);

    struct frame_text *known = &g_array_index(script->texts, struct frame_text, index);

    if (!known->text)
        *known = describe_frame(script, frame, chained);
    else if (known->address != frame->address)
        change_address(known, frame->address);
    output_bytes(script->output, known->text, known->size);
}

static void print_event(const struct script *script, const struct sample *sample)
{
    const struct sample_record *raw = &sample->record->sample;
    struct output *output = script->output;

    if (script->fields & FIELD_PERIOD) {
        output_decimal(output, raw->period, PERIOD_WIDTH, ' ');
        output_char(output, ' ');
    }
    if (script->fields & FIELD_EVENT) {
        output_padded(output, script->input->run->events[raw->event].name, script->event_width);
        output_text(output, ": ");
    }
    if (script->fields & FIELD_ADDR)
        output_hex(output, sample->data_address, ADDRESS_WIDTH);
    if ((script->fields & FIELD_ADDR) && (script->fields & FIELD_SYM) && sample->data_symbol)
        output_format(output, " %s+0x%" PRIx64, symbol_name(sample->data_symbol),
                      sample->data_offset);
    if (raw->parts & BP_MASK_CUSTOM)
        script_print_payload(output, &raw->payload);
}

static void print_sample(void *context, const struct sample *sample)
{
    struct script *script = context;
    struct output *output = script->output;
    const struct record *record = sample->record;
    const bool located = script->fields & FIELD_IP;
    const bool chained =
        located && script_shows_chain(script->options, script->input->run, &record->sample);

    print_start(script, record, sample->comm, chained);
    print_event(script, sample);
    for (uint32_t i = 0; chained && i < sample->frame_count; i++) {
        output_bytes(output, "\n\t", 2);
        print_frame(script, &sample->frames[i], true);
    }
    if (located && !chained) {
        output_char(output, ' ');
        print_frame(script, &sample->frames[0], false);
    }
    output_char(output, '\n');
    if (script->options->dump)
        script_dump(output, script->input->run, record);
    if (chained)
        output_char(output, '\n');
}

static void print_other(void *context, const struct record *record, const char *comm,
                        const struct place *place)
{
    const struct script *script = context;

    if (!script_shows(script->options, record->kind))
        return;
    print_start(script, record, comm, false);
    script_print_record(script->output, script->input, record, place);
    output_char(script->output, '\n');
    if (script->options->dump)
        script_dump(script->output, script->input->run, record);
}

static bool begin(const struct viewing *viewing, struct sink *sink, GError **error)
{
    const struct script_options *options = viewing->options;
    const struct run *run = viewing->input->run;
    unsigned fields = USUAL_FIELDS;

    if (options->fields && !parse_fields(options->fields, &fields, error))
        return false;

    struct script *script = g_new(struct script, 1);

    *script = (struct script){options, viewing->input, viewing->output, fields};
    script->texts = g_array_new(false, true, sizeof(struct frame_text));
    script->strings = g_string_chunk_new(OUTPUT_BUFFER_SIZE);
    for (uint32_t i = 0; i < run->event_count; i++)
        script->event_width = MAX(script->event_width, text_columns(run->events[i].name));
    sink->context = script;
    sink->sample = print_sample;
    sink->record = print_other;
    sink->chains = !options->hide_chains;
    sink->data = fields & FIELD_ADDR;
    sink->lines = options->inlines || (fields & FIELD_SRCLINE);
    if (options->header)
        summary_print_header(viewing->output, viewing->input);
    return true;
}

static bool finish(void *state, GError **error)
{
    const struct script *script = state;
    const struct run *run = script->input->run;

    (void)error;
    for (uint32_t i = 0; i < run->event_count; i++)
        summary_note_modelled(&run->events[i]);
    return true;
}

static void free_script(void *state)
{
    struct script *script = state;

    g_array_unref(script->texts);
    g_string_chunk_free(script->strings);
    g_free(script);
}

const struct view script_view = {begin, finish, free_script};
