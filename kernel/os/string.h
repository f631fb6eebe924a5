/* The few string functions that the kernel and its compiler need. */
#ifndef KERNEL_OS_STRING_H
#define KERNEL_OS_STRING_H

#include "kernel/counter/freestanding.h"

int memcmp(const void *first, const void *second, size_t size);
int strcmp(const char *first, const char *second);
size_t strlen(const char *text);

/* Copies as much as fits, and always ends it with a zero. */
void copy_text(char *to, size_t size, const char *from);

const char *last_component(const char *path);

static inline uint64_t min(uint64_t first, uint64_t second)
{
    return first < second ? first : second;
}

static inline uint64_t max(uint64_t first, uint64_t second)
{
    return first > second ? first : second;
}

#endif
