/* The wrapper's side: asks for its new arguments, and becomes QEMU. */
#include "host/machine/wrapper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/base/socket.h"
#include "host/machine/qemu_line.h"
#include "host/vpmu/launch.h"

bool wrapper_is_named(const char *path)
{
    return g_str_equal(basename(path), "qemu-system-x86_64") ||
           g_str_equal(basename(path), "qemu-system-i386");
}

bool wrapper_send(int socket, const char *const *words)
{
    g_autoptr(GVariant) message = g_variant_ref_sink(g_variant_new_bytestring_array(words, -1));

    return send(socket, g_variant_get_data(message), g_variant_get_size(message), MSG_NOSIGNAL) > 0;
}

GStrv wrapper_receive(int socket)
{
    char first;
    const ssize_t size = TEMP_FAILURE_RETRY(recv(socket, &first, 1, MSG_PEEK | MSG_TRUNC));

    if (size <= 0)
        return nullptr;
    g_autofree char *bytes = g_malloc0(size);

    if (recv(socket, bytes, size, 0) != size)
        return nullptr;
    g_autoptr(GVariant) message = g_variant_ref_sink(g_variant_new_from_data(
        G_VARIANT_TYPE_BYTESTRING_ARRAY, bytes, size, false, nullptr, nullptr));

    return g_variant_dup_bytestring_array(message, nullptr);
}

/* Of any bareperf: two of them must not take each other's for QEMU. */
static bool is_wrapper(const char *path)
{
    g_autofree char *target = realpath(path, nullptr);

    return target && g_str_equal(basename(target), "bareperf");
}

/* Gives the bare name where PATH has none, for the message that then follows. */
static char *find_real_qemu(const char *name)
{
    const char *search = g_getenv("PATH");
    g_auto(GStrv) folders = g_strsplit(search ? search : "", ":", 0);

    for (char **folder = folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(**folder ? *folder : ".", name, nullptr);

        if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE) && !is_wrapper(path))
            return g_canonicalize_filename(path, nullptr);
    }
    return g_strdup(name);
}

/* The connection stays open in QEMU, and the kernel ends QEMU when the other side goes. */
static void end_with(int connection)
{
    g_autofree char *number = g_strdup_printf("%d", connection);

    g_setenv(VPMU_LIFELINE_VARIABLE, number, true);
    fcntl(connection, F_SETFD, 0);
    fcntl(connection, F_SETOWN, getpid());
    fcntl(connection, F_SETSIG, SIGTERM);
    fcntl(connection, F_SETFL, O_ASYNC);
}

/* Returns nullptr if bareperf refuses; it then says why itself. */
static GStrv ask(const char *socket_name, char **argv)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *folder = g_get_current_dir();
    const int connection = socket_connect(socket_name);

    g_strv_builder_add(builder, folder);
    g_strv_builder_addv(builder, (const char **)argv);
    g_auto(GStrv) request = g_strv_builder_end(builder);

    if (connection < 0 || !wrapper_send(connection, (const char *const *)request)) {
        note("cannot reach the bareperf that started this command: %s", g_strerror(errno));
        return nullptr;
    }
    GStrv command = wrapper_receive(connection);

    if (command)
        end_with(connection);
    return command;
}

int wrapper_main(char **argv)
{
    const char *socket_name = g_getenv(WRAPPER_SOCKET_VARIABLE);
    g_autofree char *qemu = find_real_qemu(basename(argv[0]));
    g_auto(QemuLine) line;

    argv[0] = qemu;
    qemu_line_parse(&line, (const char *const *)argv);
    g_auto(GStrv) command = socket_name && !line.query ? ask(socket_name, argv) : g_strdupv(argv);

    if (!command || !command[0])
        return STATUS_BAD_INPUT;
    /* --qemu may name a script, which must find the real QEMU and not be wrapped again. */
    g_unsetenv(WRAPPER_SOCKET_VARIABLE);
    execv(command[0], command);
    note("cannot run %s: %s (install qemu-system-x86)", command[0], g_strerror(errno));
    return STATUS_BAD_INPUT;
}
