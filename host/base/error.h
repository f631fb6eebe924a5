/* Errors and warnings. An error's code is the status that the command exits with. */
#ifndef HOST_BASE_ERROR_H
#define HOST_BASE_ERROR_H

#include <glib.h>

enum exit_status {
    STATUS_OK,
    STATUS_BAD_VERDICT,
    STATUS_BAD_INPUT,
    STATUS_TARGET_LOST,
};

#define BAREPERF_ERROR g_quark_from_static_string("bareperf")

/*
 * Each sets `error`, and is false, so that a caller can `return refuse(...)`. A message is one line
 * that names the thing, the cause and the way out. GLib's own errors count as bad input.
 */
#define refuse(error, ...) fail_with(error, STATUS_BAD_INPUT, __VA_ARGS__)
#define lose_target(error, ...) fail_with(error, STATUS_TARGET_LOST, __VA_ARGS__)
#define fail_with(error, status, ...) \
    (g_set_error(error, BAREPERF_ERROR, status, __VA_ARGS__), false)

/* Prints a line to standard error, after "bareperf: ". Control characters are shown escaped. */
void note(const char *format, ...) G_GNUC_PRINTF(1, 2);
void warning(const char *format, ...) G_GNUC_PRINTF(1, 2);

enum exit_status error_status(const GError *error);

/* Prints the error, and returns its status. */
enum exit_status report_error(const GError *error);

/* From now on, a mapped file that is cut short ends the command with a message, not a crash. */
void report_cut_files(void);

#endif
