/* Picks the control block and the blocks out of console text, whatever stands around them. */
#include "host/link/log.h"

#include <string.h>
#include <zlib.h>

#include "host/base/error.h"

enum {
    LONGEST_LINE = 1024 /* of base64 */
};

/* Of the last measurement in the log. */
struct log {
    struct link link;
    bool has_control;
    struct bp_control control;
    GPtrArray *blocks;
};

struct parser {
    struct log *log;
    char kind; /* of the object that is being read; 0 for none */
    GByteArray *object;
    unsigned damaged;
    unsigned earlier_runs;
    GError *rejection; /* of the last control block */
};

static bool has_ended(const struct bp_control *control)
{
    return control->state.phase == BP_PHASE_FINISHED || control->state.crashed;
}

/* It is printed when a run begins, and once more when it ends. */
static void add_control(struct parser *parser)
{
    struct log *log = parser->log;
    struct bp_control control = {};

    memcpy(&control, parser->object->data, MIN(parser->object->len, sizeof control));
    g_clear_error(&parser->rejection);
    if (!link_check_control(&control, &parser->rejection))
        return;

    const bool ends_run = has_ended(&control) && !has_ended(&log->control) &&
                          control.boot_id == log->control.boot_id &&
                          control.state.run == log->control.state.run;

    if (log->has_control && !ends_run) {
        g_ptr_array_set_size(log->blocks, 0);
        parser->earlier_runs++;
    }
    log->control = control;
    log->has_control = true;
}

static void add_block(struct parser *parser)
{
    const GByteArray *object = parser->object;
    const struct bp_block *block = (const void *)object->data;

    if (object->len < sizeof *block || object->len != sizeof *block + block->length)
        parser->damaged++;
    else
        g_ptr_array_add(parser->log->blocks, g_memdup2(block, object->len));
}

static void end_object(struct parser *parser, const uint8_t *check, size_t size)
{
    const uint32_t crc = crc32(0, parser->object->data, parser->object->len);

    if (!parser->kind || parser->object->len == 0 || size != sizeof crc ||
        memcmp(check, &crc, sizeof crc) != 0)
        parser->damaged++;
    else if (parser->kind == BP_TEXT_CONTROL)
        add_control(parser);
    else
        add_block(parser);
    parser->kind = 0;
}

static bool is_base64(char character)
{
    return g_ascii_isalnum(character) || character == '+' || character == '/' || character == '=';
}

/* `line` is what follows a prefix, up to the end of the log. */
static void parse_line(struct parser *parser, const char *line, size_t room)
{
    const size_t lead = sizeof "B " - 1;
    uint8_t bytes[LONGEST_LINE];
    unsigned saved = 0;
    size_t length = 0;
    int state = 0;

    if (room < lead || line[1] != ' ')
        return;
    while (lead + length < room && length < LONGEST_LINE && is_base64(line[lead + length]))
        length++;

    const size_t size = g_base64_decode_step(line + lead, length, bytes, &state, &saved);

    if (line[0] == BP_TEXT_CRC) {
        end_object(parser, bytes, size);
        return;
    }
    if (line[0] == BP_TEXT_CONTROL || line[0] == BP_TEXT_BLOCK) {
        parser->damaged += parser->kind != 0;
        parser->kind = line[0];
        g_byte_array_set_size(parser->object, 0);
    }
    if (parser->object->len + size <= BP_BLOCK_MAX)
        g_byte_array_append(parser->object, bytes, size);
}

static bool parse_log(struct log *log, const char *text, size_t size, GError **error)
{
    g_autoptr(GByteArray) object = g_byte_array_new();
    struct parser parser = {.log = log, .object = object};
    const size_t prefix_size = strlen(BP_TEXT_PREFIX);
    const char *const name = log->link.name;

    for (const char *line; size > 0 && (line = memmem(text, size, BP_TEXT_PREFIX, prefix_size));) {
        size -= (size_t)(line - text) + prefix_size;
        text = line + prefix_size;
        parse_line(&parser, text, size);
    }
    parser.damaged += parser.kind != 0;
    if (parser.rejection) {
        g_propagate_prefixed_error(error, parser.rejection, "%s: ", name);
        return false;
    }
    if (!log->has_control)
        return refuse(error, "%s holds no buffers%s", name,
                      log->blocks->len + parser.damaged
                          ? " that can be read: no control block is whole (log from the start)"
                          : " (does the kernel call bp_print_blocks?)");
    if (parser.damaged)
        warning("%s: %u damaged or unfinished blocks are left out", name, parser.damaged);
    if (parser.earlier_runs)
        note("%s holds %u measurements, and this is the last", name, parser.earlier_runs + 1);
    return true;
}

static struct link *log_open(const char *path, enum link_access access, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);

    (void)access;
    if (!file)
        return nullptr;

    struct log *log = g_new0(struct log, 1);

    log->link = (struct link){&log_link, g_strdup(path)};
    log->blocks = g_ptr_array_new_with_free_func(g_free);
    if (parse_log(log, g_mapped_file_get_contents(file), g_mapped_file_get_length(file), error))
        return &log->link;
    link_close(&log->link);
    return nullptr;
}

static bool log_read_control(struct link *link, struct bp_control *control, GError **error)
{
    (void)error;
    *control = ((const struct log *)link)->control;
    return true;
}

static bool log_take_blocks(struct link *link, enum link_blocks which,
                            const struct block_sink *sink, GError **error)
{
    const struct log *log = (struct log *)link;

    (void)which;
    for (guint i = 0; i < log->blocks->len; i++) {
        const struct bp_block *block = log->blocks->pdata[i];

        if (block->cpu < log->control.target.cpus && !sink->take(sink->context, block, error))
            return false;
    }
    g_ptr_array_set_size(log->blocks, 0);
    return true;
}

static void log_close(struct link *link)
{
    g_ptr_array_unref(((struct log *)link)->blocks);
    g_free(link);
}

const struct link_type log_link = {
    .prefix = "log:",
    .form = "FILE",
    .open = log_open,
    .read_control = log_read_control,
    .take_blocks = log_take_blocks,
    .close = log_close,
};
