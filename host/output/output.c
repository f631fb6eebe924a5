/* Buffers text, and owns the pager. */
#include "host/output/output.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/base/paths.h"

enum {
    DIGITS_MAX = 20,
    /* Hundredths of a percent from which a share is coloured, as in perf. */
    HOT_SHARE = 500,
    WARM_SHARE = 50,
};

const struct option_spec terminal_options[] = {
    OPTION("no-pager", 0, OPTION_SET, struct terminal_choice, no_pager, nullptr,
           "print straight to a terminal, not through $PAGER"),
    OPTION("color", 0, OPTION_CHOICE, struct terminal_choice, colour, "auto|always|never",
           "when to use colour (default: on a terminal, unless NO_COLOR is set)"),
    {},
};

static void start_pager(struct output *output)
{
    const char *chosen = g_getenv("PAGER");
    g_autofree char *less = g_find_program_in_path("less");
    const char *argv[] = {"/bin/sh", "-c", chosen ? chosen : "less", nullptr};
    /* Leave at once if it fits, pass colour, and keep the screen. */
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LESS", "FRX", false);

    if (chosen ? chosen[0] == '\0' : !less)
        return;
    if (g_spawn_async_with_pipes(nullptr, (char **)argv, environment, G_SPAWN_DO_NOT_REAP_CHILD,
                                 nullptr, nullptr, &output->pager, &output->file, nullptr, nullptr,
                                 nullptr))
        signal(SIGINT, SIG_IGN); /* the key is the pager's, and it must not outlive us */
}

static void dress_for_terminal(struct output *output, const struct terminal_choice *choice)
{
    const bool terminal = isatty(output->file) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    const char *no_colour = g_getenv("NO_COLOR");

    output->colour = choice->colour == COLOUR_ALWAYS ||
                     (choice->colour == COLOUR_AUTO && terminal && !(no_colour && no_colour[0]));
    output->wants_pager = terminal && !choice->no_pager;
}

struct output *output_open(const char *path, const struct terminal_choice *terminal, GError **error)
{
    const bool standard = !path || strcmp(path, "-") == 0;
    const int file = standard ? STDOUT_FILENO : path_open_output(path, O_TRUNC);

    if (file < 0) {
        (void)refuse(error, "cannot write %s: %s (choose another file)", path, g_strerror(errno));
        return nullptr;
    }

    struct output *output = g_new0(struct output, 1);

    output->path = standard ? "standard output" : path;
    output->file = file;
    signal(SIGPIPE, SIG_IGN);
    if (terminal)
        dress_for_terminal(output, terminal);
    return output;
}

void output_flush(struct output *output)
{
    /* Only now, so that Ctrl-C still ends a long read, and no error hides behind an empty page. */
    if (output->wants_pager && output->used != 0) {
        output->wants_pager = false;
        start_pager(output);
    }
    for (size_t done = 0; done < output->used && !output->failed;) {
        const ssize_t written = write(output->file, output->buffer + done, output->used - done);

        if (written >= 0) {
            done += (size_t)written;
        } else if (errno != EINTR) {
            output->failed = true;
            output->cause = errno;
        }
    }
    output->used = 0;
}

bool output_close(struct output *output, GError **error)
{
    g_autofree struct output *owned = output;

    output_flush(owned);
    if (output->file != STDOUT_FILENO && close(output->file) != 0 && !output->failed)
        output->cause = errno;
    if (output->pager)
        (void)waitpid(output->pager, nullptr, 0);
    if (output->cause == 0 || output->cause == EPIPE)
        return true;
    if (error && *error)
        return false;
    return refuse(error, "cannot write %s: %s", output->path, g_strerror(output->cause));
}

void output_spill(struct output *output, const char *bytes, size_t size)
{
    while (size != 0) {
        const size_t part = MIN(size, OUTPUT_BUFFER_SIZE - output->used);

        memcpy(output->buffer + output->used, bytes, part);
        output->used += part;
        if (output->used == OUTPUT_BUFFER_SIZE)
            output_flush(output);
        bytes += part;
        size -= part;
    }
}

void output_format(struct output *output, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    g_autofree char *text = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    output_text(output, text);
}

void output_repeat(struct output *output, char character, int count)
{
    if (count > 0 && (size_t)count <= OUTPUT_BUFFER_SIZE - output->used) {
        memset(output->buffer + output->used, character, (size_t)count);
        output->used += (size_t)count;
        return;
    }
    while (count-- > 0)
        output_char(output, character);
}

int text_columns(const char *text)
{
    int columns = 0;

    while ((signed char)text[columns] > 0)
        columns++;
    for (text += columns; *text != '\0'; text = g_utf8_next_char(text)) {
        const gunichar character = g_utf8_get_char(text);

        columns += g_unichar_iswide(character) + !g_unichar_iszerowidth(character);
    }
    return columns;
}

static inline void pad(struct output *output, int columns, int width, char padding)
{
    if (width > columns)
        output_repeat(output, padding, width - columns);
}

void output_padded(struct output *output, const char *text, int width)
{
    const int columns = width != 0 ? text_columns(text) : 0;

    pad(output, columns, width, ' ');
    output_text(output, text);
    pad(output, columns, -width, ' ');
}

static inline void put_number(struct output *output, uint64_t value, unsigned base, int digits,
                              int width, char padding)
{
    pad(output, digits, width, padding);

    char *const start = output_room(output, DIGITS_MAX);

    for (char *at = start + digits; at > start; value /= base)
        *--at = "0123456789abcdef"[value % base];
    output_take(output, start + digits);
    pad(output, digits, -width, ' ');
}

void output_decimal(struct output *output, uint64_t value, int width, char padding)
{
    int digits = 1;

    for (uint64_t power = 10; digits < DIGITS_MAX && power <= value; power *= 10)
        digits++;
    put_number(output, value, 10, digits, width, padding);
}

void output_hex(struct output *output, uint64_t value, int width)
{
    put_number(output, value, 16, (int)(g_bit_storage(value) + 3) / 4, width, ' ');
}

void output_style(struct output *output, enum style style)
{
    static const char *const codes[] = {
        [STYLE_PLAIN] = "\033[m",
        [STYLE_HOT] = "\033[31m",
        [STYLE_WARM] = "\033[32m",
        [STYLE_FAINT] = "\033[2m",
    };

    if (output->colour)
        output_text(output, codes[style]);
}

double percent_of(uint64_t part, uint64_t whole)
{
    return whole != 0 ? 100 * (double)part / (double)whole : 0;
}

static uint64_t hundredths_of(uint64_t part, uint64_t whole)
{
    return (uint64_t)llrint(100 * MIN(percent_of(part, whole), 100));
}

void output_percent(struct output *output, uint64_t part, uint64_t whole, int width)
{
    const uint64_t hundredths = hundredths_of(part, whole);

    output_decimal(output, hundredths / 100, MAX(width - (int)strlen(".00"), 0), ' ');
    output_char(output, '.');
    output_decimal(output, hundredths % 100, 2, '0');
}

void output_share(struct output *output, uint64_t part, uint64_t whole, int width)
{
    const uint64_t hundredths = output->colour ? hundredths_of(part, whole) : 0;

    if (hundredths >= WARM_SHARE)
        output_style(output, hundredths >= HOT_SHARE ? STYLE_HOT : STYLE_WARM);
    output_percent(output, part, whole, width - 1);
    output_char(output, '%');
    if (hundredths >= WARM_SHARE)
        output_style(output, STYLE_PLAIN);
}

void output_json(struct output *output, json_object *json, bool pretty)
{
    const int layout = pretty ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0;

    output_text(output,
                json_object_to_json_string_ext(json, layout | JSON_C_TO_STRING_NOSLASHESCAPE));
    output_char(output, '\n');
    json_object_put(json);
}
