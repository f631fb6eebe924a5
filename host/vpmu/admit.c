/* Runs the self-test guest on a QEMU binary, and remembers a pass. */
#include "host/vpmu/admit.h"

#include <glib/gstdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/base/paths.h"
#include "host/vpmu/arguments.h"
#include "host/vpmu/selftest/result.h"

#define SELFTEST_GUEST "vpmu-selftest.elf"
#define SELFTEST_MODEL "zen4"
#define SELFTEST_SECONDS "60" /* it needs less than one */
#define SELFTEST_MACHINE                                                 \
    "-nodefaults -no-user-config -display none -no-reboot -smp 2 -m 16 " \
    "-device isa-debug-exit,iobase=" G_STRINGIFY(SELFTEST_EXIT_PORT)

/* What QEMU says of a plugin that was built for an API that it does not have. */
#define OTHER_API "requires API version"
#define NO_PLUGINS "-plugin: invalid option"
/* Only a QEMU that has modules exports more than the plugin API. */
#define NOT_EXPORTED "undefined symbol"

static const unsigned port_apis[] = {1, 2, 7};

enum verdict {
    PASSED,
    OTHER_PORT,
    FAILED
};

static char *plugin_path(unsigned api)
{
    g_autofree char *name = g_strdup_printf("vpmu-api%u.so", api);

    return path_in_library(name);
}

static void add_identity(GChecksum *sum, const char *path)
{
    GStatBuf file = {};

    g_stat(path, &file);
    const uint64_t identity[] = {file.st_dev, file.st_ino, file.st_size, file.st_ctim.tv_sec,
                                 file.st_ctim.tv_nsec};

    g_checksum_update(sum, (const guchar *)identity, sizeof identity);
}

/* An empty file, which exists once this QEMU has passed with this plugin. */
static char *certificate_path(const char *qemu, const char *plugin)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);

    add_identity(sum, qemu);
    add_identity(sum, plugin);
    return g_build_filename(g_get_user_cache_dir(), "bareperf", "admitted",
                            g_checksum_get_string(sum), nullptr);
}

/* Where it cannot be written, the test only runs again. */
static void remember(const char *qemu, const char *plugin)
{
    g_autofree char *path = certificate_path(qemu, plugin);
    g_autofree char *folder = g_path_get_dirname(path);

    g_mkdir_with_parents(folder, S_IRWXU);
    (void)g_file_set_contents(path, "", 0, nullptr);
}

static bool check_results(const struct selftest_result *results, size_t count, GError **error)
{
    static const char *const events[SELFTEST_EVENTS] = {
        "instructions", "branches", "taken branches", "returns", "loads", "stores",
    };
    uint64_t nmis = 0;

    for (const struct selftest_result *result = results; result < results + count; result++) {
        nmis += result->nmis;
        for (unsigned i = 0; i < SELFTEST_EVENTS; i++) {
            if (result->counted[i] != result->expected[i])
                return refuse(error, "it counts %u %s in '%.*s', not %u", result->counted[i],
                              events[i], SELFTEST_NAME_SIZE, result->name, result->expected[i]);
        }
    }
    return nmis > 0 || refuse(error, "it delivers no NMI");
}

static GPtrArray *selftest_command(const char *qemu, const char *plugin, int results_fd,
                                   GError **error)
{
    g_autoptr(VpmuCpuModel) model = vpmu_load_model(SELFTEST_MODEL, nullptr, error);
    g_autofree char *guest = path_in_library(SELFTEST_GUEST);
    g_autofree char *console = g_strdup_printf("file:/dev/fd/%d", results_fd);
    g_auto(GStrv) machine = g_strsplit(SELFTEST_MACHINE, " ", 0);
    const char *const words[] = {"timeout", "-sKILL", SELFTEST_SECONDS, qemu,
                                 "-kernel", guest,    "-debugcon",      console};

    if (!model)
        return nullptr;
    GPtrArray *command = g_ptr_array_new_null_terminated(0, g_free, true);

    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        g_ptr_array_add(command, g_strdup(words[i]));
    for (char **word = machine; *word; word++)
        g_ptr_array_add(command, g_strdup(*word));
    vpmu_append_arguments(command, plugin, model, &(struct vpmu_options){});
    return command;
}

static bool check_exit(int status, char *messages, GError **error)
{
    if (WIFEXITED(status) && WEXITSTATUS(status) == SELFTEST_EXIT_STATUS)
        return true;
    if (strstr(messages, NO_PLUGINS))
        return refuse(error, "it was built without plugins");
    if (*g_strstrip(messages))
        return refuse(error, "it says: %s%s", g_strdelimit(messages, "\n", ' '),
                      strstr(messages, NOT_EXPORTED) ? " (build it with --enable-modules)" : "");
    return refuse(error, "it does not run the test to its end");
}

static enum verdict run_selftest(const char *qemu, const char *plugin, int results_fd,
                                 GError **error)
{
    g_autoptr(GPtrArray) command = selftest_command(qemu, plugin, results_fd, error);
    g_autofree char *results_path = g_strdup_printf("/dev/fd/%d", results_fd);
    g_autofree char *messages = nullptr;
    g_autofree char *results = nullptr;
    size_t size;
    int status;

    if (!command || !g_spawn_sync(nullptr, (char **)command->pdata, nullptr,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_LEAVE_DESCRIPTORS_OPEN |
                                      G_SPAWN_STDOUT_TO_DEV_NULL,
                                  nullptr, nullptr, nullptr, &messages, &status, error))
        return FAILED;
    if (strstr(messages, OTHER_API))
        return OTHER_PORT;
    return check_exit(status, messages, error) &&
                   g_file_get_contents(results_path, &results, &size, error) &&
                   check_results((void *)results, size / sizeof(struct selftest_result), error)
               ? PASSED
               : FAILED;
}

static char *find_remembered(const char *qemu)
{
    for (size_t i = 0; i < G_N_ELEMENTS(port_apis); i++) {
        g_autofree char *plugin = plugin_path(port_apis[i]);
        g_autofree char *certificate = certificate_path(qemu, plugin);

        if (g_file_test(certificate, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&plugin);
    }
    return nullptr;
}

static char *find_by_test(const char *qemu, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(port_apis); i++) {
        g_autofree char *plugin = plugin_path(port_apis[i]);
        const int results_fd = memfd_create("self-test", 0);
        const enum verdict verdict = run_selftest(qemu, plugin, results_fd, error);

        close(results_fd);
        if (verdict == FAILED)
            return nullptr;
        if (verdict == PASSED) {
            remember(qemu, plugin);
            return g_steal_pointer(&plugin);
        }
    }
    (void)refuse(error, "its plugin API is newer than this bareperf");
    return nullptr;
}

char *vpmu_admit(const char *qemu, GError **error)
{
    g_autofree char *binary = g_find_program_in_path(qemu);

    if (!binary) {
        (void)refuse(error, "cannot find %s (install qemu-system-x86, or give --qemu PATH)", qemu);
        return nullptr;
    }
    char *plugin = find_remembered(binary);

    if (!plugin)
        plugin = find_by_test(binary, error);
    if (!plugin)
        g_prefix_error(error,
                       "%s fails the virtual PMU's self-test (give --qemu another QEMU, 7.2 or "
                       "later): ",
                       binary);
    return plugin;
}
