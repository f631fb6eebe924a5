/* QEMU wants a memory backend to have exactly the size of -m, so that option is read here. */
#include "host/machine/shared_ram.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr uint64_t QEMU_DEFAULT_SIZE = UINT64_C(128) << 20;
constexpr double LARGEST_SIZE = 0x1p50;

enum {
    QEMU_SIZE_UNIT = 8192,
    BITS_IN_KILO = 10,
};

static bool mentions(const struct qemu_line *line, const char *option, const char *text)
{
    g_autofree const char **values = qemu_line_values(line, option);

    for (const char **value = values; *value; value++) {
        if (strstr(*value, text))
            return true;
    }
    return false;
}

/* A saved machine fits only the memory that it was saved from. */
static bool arranges_memory(const struct qemu_line *line)
{
    return mentions(line, "object", "memory-backend") || mentions(line, "numa", "") ||
           mentions(line, "mem-path", "") || mentions(line, "readconfig", "") ||
           mentions(line, "loadvm", "") || mentions(line, "incoming", "");
}

/* A number with a unit, or else of mebibytes. 0 if it is neither. */
static uint64_t parse_size(const char *text)
{
    static const char units[] = "BKMGT";
    char *end;
    const double number = g_ascii_strtod(text, &end);
    const char *unit = strchr(units, *end ? g_ascii_toupper(*end) : 'M');
    const double size = unit ? ldexp(number, (int)(unit - units) * BITS_IN_KILO) : 0;

    if (!(size >= 1 && size < LARGEST_SIZE))
        return 0;
    return ((uint64_t)size + QEMU_SIZE_UNIT - 1) / QEMU_SIZE_UNIT * QEMU_SIZE_UNIT;
}

static uint64_t memory_size(const struct qemu_line *line)
{
    g_autofree const char **values = qemu_line_values(line, "m");
    uint64_t size = QEMU_DEFAULT_SIZE;

    for (const char **value = values; *value; value++) {
        g_auto(GStrv) parts = g_strsplit(*value, ",", -1);

        for (char **part = parts; *part; part++) {
            if (g_str_has_prefix(*part, "size="))
                size = parse_size(*part + strlen("size="));
            else if (!strchr(*part, '='))
                size = parse_size(*part);
        }
    }
    return size;
}

int shared_ram_add(const struct qemu_line *line)
{
    const uint64_t size = memory_size(line);
    const int fd = size && !arranges_memory(line) ? memfd_create("bareperf-ram", MFD_CLOEXEC) : -1;

    if (fd < 0)
        return -1;
    if (ftruncate(fd, (off_t)size) != 0) {
        close(fd);
        return -1;
    }
    g_ptr_array_add(line->kept, g_strdup("-object"));
    g_ptr_array_add(line->kept,
                    g_strdup_printf("memory-backend-file,id=bareperf-ram,share=on,size=%" PRIu64
                                    ",mem-path=/proc/%d/fd/%d",
                                    size, getpid(), fd));
    g_ptr_array_add(line->kept, g_strdup("-machine"));
    g_ptr_array_add(line->kept, g_strdup("memory-backend=bareperf-ram"));
    return fd;
}
