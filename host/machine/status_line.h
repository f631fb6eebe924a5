/* A line of progress on the terminal, which gives way to what a guest or bareperf prints there. */
#ifndef HOST_MACHINE_STATUS_LINE_H
#define HOST_MACHINE_STATUS_LINE_H

/* Does nothing unless standard error is a terminal, with its cursor at the start of a line. */
void status_line_show(const char *text);

/* Call it before printing. `ends_line` says whether that text will end in a newline. */
void status_line_give_way(bool ends_line);

#endif
