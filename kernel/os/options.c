/* Reads the kernel's command line. */
#include "kernel/os/options.h"

#include "kernel/counter/control.h"
#include "kernel/os/log.h"
#include "kernel/os/string.h"

enum {
    MAX_RING_SIZE = 1 << 30
};

struct options options = {.ring_size = 1 << 20};

static size_t parse_ring_size(const char *text)
{
    const char *digit = text;
    size_t wanted = 0;
    size_t size = BP_RING_MIN;

    for (; *digit >= '0' && *digit <= '9' && wanted <= MAX_RING_SIZE; digit++)
        wanted = wanted * 10 + (size_t)(*digit - '0');
    if (*digit || wanted == 0 || wanted > MAX_RING_SIZE)
        panic("ring=%s: give a number of bytes, up to %u", text, MAX_RING_SIZE);
    while (size < wanted)
        size *= 2;
    return size;
}

static void parse_word(const char *word)
{
    static const char ring[] = "ring=";
    static const char link[] = "link=";

    if (strcmp(word, "shell") == 0)
        options.shell = true;
    else if (strcmp(word, "load") == 0)
        options.load = true;
    else if (strcmp(word, "probe") == 0)
        options.probe = true;
    else if (strcmp(word, "hold") == 0)
        options.hold = true;
    else if (strcmp(word, "x2apic") == 0)
        options.x2apic = true;
    else if (memcmp(word, link, strlen(link)) == 0)
        options.link = word + strlen(link);
    else if (memcmp(word, ring, strlen(ring)) == 0)
        options.ring_size = parse_ring_size(word + strlen(ring));
}

void options_parse(char *line)
{
    while (*line) {
        const char *word = line;

        while (*line && *line != ' ')
            line++;
        if (*line)
            *line++ = '\0';
        parse_word(word);
    }
}
