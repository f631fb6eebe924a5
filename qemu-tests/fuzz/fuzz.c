/* Runs whole commands on an input, so that all that follows a parser meets its output too. */
#include "qemu-tests/fuzz/fuzz.h"

#include <stdio.h>
#include <string.h>

#include "host/base/error.h"

int bareperf_main(int argc, char **argv);

static const char *const views[] = {
    "info",
    "info --json",
    "report",
    "report --json",
    "report --children -g caller",
    "report --no-children -g callee",
    "report --sort comm,pid,tid,cpu,dso,sym,srcline",
    "report --mem",
    "report --branches",
    "report --fetch",
    "script",
    "script --json",
    "annotate",
    "diff input",
    "export --format folded -o /dev/null",
    "export --format html -o /dev/null",
    "export --format perf -o exported",
    "report --image ../../guest/guest.elf",
    "script --image ../../guest/alpha --image ../../guest/guest.elf@0x200000",
};

const char *fuzz_file(const uint8_t *data, size_t size)
{
    static const char name[] = "input";

    (void)remove(name);
    g_assert(g_file_set_contents_full(name, (const char *)data, (gssize)size,
                                      G_FILE_SET_CONTENTS_NONE, 0600, nullptr));
    return name;
}

int fuzz_command(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    g_autofree char *words = g_strdup_vprintf(format, arguments);
    g_autofree char *line = g_strconcat("bareperf ", words, nullptr);
    g_auto(GStrv) argv = g_strsplit(line, " ", -1);

    va_end(arguments);
    fprintf(stderr, "$ %s\n", line);
    return bareperf_main((int)g_strv_length(argv), argv);
}

int fuzz_view(const char *path, size_t choice)
{
    return fuzz_command("%s %s", views[choice % G_N_ELEMENTS(views)], path);
}

void fuzz_pull(const char *link)
{
    if (fuzz_command("pull --target %s -o pulled", link) != STATUS_OK)
        return;
    g_assert(fuzz_command("info pulled") == STATUS_OK);
    g_assert(remove("pulled") == 0);
}

void fuzz_take(struct bp_bytes *input, void *value, size_t size)
{
    const size_t given = MIN(size, input->size);

    memset(value, 0, size);
    memcpy(value, input->data, given);
    *input = (struct bp_bytes){(const uint8_t *)input->data + given, input->size - given};
}
