/* A user's QEMU command line, one argument a line. What is kept must not ask for the host's CPU. */
#include "host/outside/devices.h"
#include "qemu-tests/fuzz/fuzz.h"

static void parse(struct qemu_line *line, const char *arguments)
{
    g_autofree char *text = g_strconcat("qemu-system-x86_64\n", arguments, nullptr);
    g_auto(GStrv) argv = g_strsplit(text, "\n", -1);

    qemu_line_parse(line, (const char *const *)argv);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *arguments = g_strndup((const char *)data, size);
    g_auto(QemuLine) line = {};
    g_auto(QemuLine) again = {};

    parse(&line, arguments);
    g_ptr_array_unref(devices_loaded_files(&line, "/"));
    (void)devices_can_be_steadied(&line);
    g_free(devices_unrepeatable(&line));

    g_autofree char *kept = g_strjoinv("\n", (char **)line.kept->pdata);

    parse(&again, kept);
    g_assert(again.replaced->len == 0);
    return 0;
}
