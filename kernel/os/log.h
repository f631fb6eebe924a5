/* The kernel's own messages. They go where programs' errors go. */
#ifndef KERNEL_OS_LOG_H
#define KERNEL_OS_LOG_H

/* Both know %s, %u, %lu and %lx, and add the newline. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
[[noreturn]] void panic(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* How the other CPUs follow one that has panicked. */
void halt_if_panicked(void);

#endif
