/* Strings and blocks of memory. An emulator takes a step for each round of REP, so go by words. */
#include "kernel/os/string.h"

void *memcpy(void *to, const void *from, size_t size)
{
    size_t words = size / sizeof(uint64_t);
    size_t bytes = size % sizeof(uint64_t);
    void *next = to;

    __asm__ volatile("rep movsq" : "+D"(next), "+S"(from), "+c"(words) : : "memory");
    __asm__ volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(bytes) : : "memory");
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    uint64_t pattern = (uint8_t)byte * (UINT64_MAX / UINT8_MAX);
    size_t words = size / sizeof(uint64_t);
    size_t bytes = size % sizeof(uint64_t);
    void *next = to;

    __asm__ volatile("rep stosq" : "+D"(next), "+c"(words) : "a"(pattern) : "memory");
    __asm__ volatile("rep stosb" : "+D"(next), "+c"(bytes) : "a"(pattern) : "memory");
    return to;
}

int memcmp(const void *first, const void *second, size_t size)
{
    const uint8_t *left = first;
    const uint8_t *right = second;

    for (size_t i = 0; i < size; i++) {
        if (left[i] != right[i])
            return left[i] - right[i];
    }
    return 0;
}

int strcmp(const char *first, const char *second)
{
    return memcmp(first, second, strlen(first) + 1);
}

size_t strlen(const char *text)
{
    return bp_text_length(text, SIZE_MAX);
}

void copy_text(char *to, size_t size, const char *from)
{
    size_t length = bp_text_length(from, size - 1);

    memcpy(to, from, length);
    to[length] = '\0';
}

const char *last_component(const char *path)
{
    const char *last = path;

    for (; *path; path++) {
        if (*path == '/')
            last = path + 1;
    }
    return last;
}
