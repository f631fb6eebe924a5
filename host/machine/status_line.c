/* Keeps track of the terminal's last line. There is one terminal, so its state is global. */
#include "host/machine/status_line.h"

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static enum {
    LINE_EMPTY,
    LINE_STATUS,
    LINE_TAKEN
} last_line;

void status_line_show(const char *text)
{
    /* That also leaves out a job in the background. */
    if (last_line == LINE_TAKEN || tcgetpgrp(STDERR_FILENO) != getpgrp() ||
        g_strcmp0(g_getenv("TERM"), "dumb") == 0)
        return;
    fprintf(stderr, ERASE_LINE "bareperf: %s", text);
    last_line = LINE_STATUS;
}

void status_line_give_way(bool ends_line)
{
    if (last_line == LINE_STATUS)
        fputs(ERASE_LINE, stderr);
    last_line = ends_line ? LINE_EMPTY : LINE_TAKEN;
}
