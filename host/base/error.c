/* Messages on standard error. */
#include "host/base/error.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "host/base/text.h"

static void print_message(const char *prefix, const char *format, va_list arguments)
{
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);

    fflush(stdout);
    fprintf(stderr, "bareperf: %s", prefix);
    for (char **line = lines; *line; line++) {
        g_autofree char *safe = text_printable(*line, -1);

        fprintf(stderr, "%s\n", safe);
    }
}

void note(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_message("", format, arguments);
    va_end(arguments);
}

void warning(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_message("warning: ", format, arguments);
    va_end(arguments);
}

enum exit_status error_status(const GError *error)
{
    return error->domain == BAREPERF_ERROR ? (enum exit_status)error->code : STATUS_BAD_INPUT;
}

enum exit_status report_error(const GError *error)
{
    note("%s", error->message);
    return error_status(error);
}

static void end_on_cut_file(int number, siginfo_t *signal, void *)
{
    static const char message[] = "bareperf: an image or another file was cut short while in use "
                                  "(try again once it has been written)\n";

    if (signal->si_code != BUS_ADRERR) {
        raise(number);
        return;
    }
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(STATUS_BAD_INPUT);
}

void report_cut_files(void)
{
    const struct sigaction action = {.sa_sigaction = end_on_cut_file,
                                     .sa_flags = SA_SIGINFO | SA_RESETHAND};

    sigaction(SIGBUS, &action, nullptr);
}
