/* Opens what a command was asked to read, and hands it to its format. */
#include "host/recording/input.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "host/base/budget.h"
#include "host/base/error.h"
#include "host/perfdata/reader.h"
#include "host/recording/chunk.h"

/* The budget, in bytes. */
enum {
    FREE_MEMORY = 64 << 20,
    MEMORY_PER_FILE_BYTE = 128,
};

static const struct input_format *const formats[] = {&recording_format, &perfdata_format};

const struct option_spec input_options[] = {
    OPTION("input", 'i', OPTION_TEXT, struct input_choice, path, "FILE",
           "the recording or perf.data to read (default " RECORDING_DEFAULT_PATH ")"),
    OPTION("image", 0, OPTION_TEXTS, struct input_choice, images, "FILE[@ADDRESS]", IMAGE_HELP),
    OPTION("vmlinux", 'k', OPTION_TEXTS, struct input_choice, images, "FILE", nullptr),
    OPTION("unlimited", 0, OPTION_SET, struct input_choice, unlimited, nullptr, UNLIMITED_HELP),
    {},
};

static bool choose_path(struct input *input, const struct input_choice *choice,
                        const struct operands *operands, GError **error)
{
    char **const lists[] = {operands ? operands->words : nullptr,
                            operands ? operands->rest : nullptr};

    input->path = choice->path;
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (char **word = lists[i]; word && *word; word++) {
            if (input->path)
                return refuse(error, "both %s and %s were given (give one recording)", input->path,
                              *word);
            input->path = *word;
        }
    }
    if (!input->path)
        input->path = RECORDING_DEFAULT_PATH;
    return true;
}

static bool refuse_unreadable(const struct input *input, GError **error)
{
    return refuse(error, "cannot read %s: %s%s", input->path, g_strerror(errno),
                  errno == ENOENT ? " (make one with bareperf record, or name another)" : "");
}

/* nullptr if the file has none of the magics. */
static const struct input_format *read_format(FILE *file, bool *empty)
{
    char magic[INPUT_MAGIC_SIZE] = {};

    *empty = fread(magic, 1, sizeof magic, file) == 0;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (memcmp(magic, formats[i]->magic, sizeof magic) == 0)
            return formats[i];
    }
    return nullptr;
}

bool input_may_be(const char *path)
{
    bool empty;

    /* A pipe would lose what is read from it. */
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_DIR);

    FILE *const file = fopen(path, "rbe");
    const bool possible = !file || read_format(file, &empty) || empty;

    if (file)
        fclose(file);
    return possible;
}

static bool open_file(struct input *input, GError **error)
{
    bool empty;

    input->file =
        strcmp(input->path, "-") == 0 ? fdopen(dup(STDIN_FILENO), "rb") : fopen(input->path, "rbe");
    if (!input->file)
        return refuse_unreadable(input, error);

    const struct input_format *const format = read_format(input->file, &empty);

    if (ferror(input->file))
        return refuse_unreadable(input, error);
    input->format = format;
    if (format)
        return format->open(input, error);
    return refuse(error, "%s is %s (make one with bareperf record)", input->path,
                  empty ? "empty, and no recording" : "neither a recording nor a perf.data file");
}

struct input *input_open(const struct input_choice *choice, const struct operands *operands,
                         GError **error)
{
    struct input *input = g_new0(struct input, 1);

    input->unlimited = choice->unlimited;
    input->images = images_new(choice->images, error);
    if (!input->images || !choose_path(input, choice, operands, error) ||
        !open_file(input, error)) {
        input_close(input);
        return nullptr;
    }
    if (input->run->origin == RUN_PERF)
        images_trust_paths(input->images);
    return input;
}

void input_advance(const struct input *input, uint64_t bytes)
{
    if (!input->unlimited)
        budget_set_limit(input->spent_before + FREE_MEMORY + MEMORY_PER_FILE_BYTE * bytes);
}

bool input_check_memory(const struct input *input, GError **error)
{
    return !budget_is_overspent() ||
           refuse(error,
                  "%s needs far more memory than a file of its size should (if you trust it, add "
                  "--unlimited)",
                  input->path);
}

bool input_read(struct input *input, const struct sink *sink, GError **error)
{
    input->spent_before = budget_spent();
    input_advance(input, 0);
    input->stream = stream_new(input->run, input->images, sink);
    if (!input->format->read(input, error) || !input_check_memory(input, error))
        return false;
    return !ferror(input->file) || refuse_unreadable(input, error);
}

void input_warn(struct input *input)
{
    if (stream_stopped(input->stream))
        return;
    if (input->run->outcome)
        warning("the run did not end well: %s", input->run->outcome);
    totals_warn(stream_totals(input->stream), input->run);
    stream_warn(input->stream);
}

void input_close(struct input *input)
{
    if (!input)
        return;
    budget_set_limit(BUDGET_UNLIMITED);
    if (input->format)
        input->format->close(input);
    if (input->file)
        fclose(input->file);
    stream_free(input->stream);
    run_free(input->run);
    images_free(input->images);
    g_free(input);
}
