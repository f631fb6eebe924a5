/* Reads what a Multiboot or Multiboot2 loader hands over: command line, modules, memory, screen. */
#include "boards/pc/pc.h"

#define FONT_MODULE "screen.font"
#define DAMAGED "the loader's tables are damaged"

enum {
    MULTIBOOT_LOADER = 0x2badb002,
    MULTIBOOT2_LOADER = 0x36d76289,
    MEMORY_USABLE = 1,

    HAS_COMMAND_LINE = 1 << 2,
    HAS_MODULES = 1 << 3,
    HAS_MEMORY_MAP = 1 << 6,

    TAG_END = 0,
    TAG_COMMAND_LINE = 1,
    TAG_MODULE = 3,
    TAG_MEMORY_MAP = 6,
    TAG_SCREEN = 8,
    TAG_OLD_RSDP = 14,
    TAG_NEW_RSDP = 15,
    TAG_ALIGNMENT = 8,

    SCREEN_RGB = 1,
    SCREEN_TEXT = 2,
};

struct __attribute__((packed)) info {
    uint32_t flags;
    uint32_t unused[3];
    uint32_t command_line;
    uint32_t module_count;
    uint32_t modules;
    uint32_t symbols[4];
    uint32_t memory_map_size;
    uint32_t memory_map;
};

struct __attribute__((packed)) module {
    uint32_t start;
    uint32_t end;
    uint32_t command_line;
    uint32_t reserved;
};

struct __attribute__((packed)) region {
    uint64_t start;
    uint64_t size;
    uint32_t type;
};

struct __attribute__((packed)) sized_region {
    uint32_t size; /* of what follows */
    struct region region;
};

/* Tags follow. */
struct __attribute__((packed)) info_2 {
    uint32_t size;
    uint32_t reserved;
};

struct __attribute__((packed)) tag {
    uint32_t type;
    uint32_t size;
};

struct __attribute__((packed)) module_tag {
    struct tag tag;
    uint32_t start;
    uint32_t end;
    char command_line[];
};

struct __attribute__((packed)) memory_map_tag {
    struct tag tag;
    uint32_t region_size;
    uint32_t version;
};

struct __attribute__((packed)) screen_tag {
    struct tag tag;
    uint64_t address;
    uint32_t pitch;
    uint32_t width;
    uint32_t height;
    uint8_t pixel_bits;
    uint8_t type;
};

/* Returns false if the text is too long. */
static bool copy_whole(char *to, size_t size, const char *from)
{
    for (size_t i = 0; i < size; i++) {
        to[i] = from[i];
        if (!from[i])
            return true;
    }
    return false;
}

static const char *set_command_line(struct board *board, const char *text)
{
    if (!copy_whole(board->command_line, sizeof board->command_line, text))
        return "the command line is over 8191 bytes long";
    return nullptr;
}

static const char *add_module(struct board *board, uint32_t start, uint32_t end, const char *text)
{
    struct board_module *module = &board->modules[board->module_count];
    const char *last_word = text;

    if (end < start)
        return DAMAGED;
    if (board->module_count == BOARD_MAX_MODULES)
        return "the loader gave more than 64 modules";
    for (; *text; text++) {
        if (*text == ' ')
            last_word = text + 1;
    }
    if (!copy_whole(module->name, sizeof module->name, last_word))
        return "a module's name is over 255 bytes long";
    module->memory = (struct memory_range){start, end};
    board->module_count++;
    return nullptr;
}

/* Regions may overlap, and then the unusable one counts. So those go in a second pass. */
static const char *add_regions(struct board *board, const char *first, size_t size, size_t stride)
{
    if (stride < sizeof(struct region))
        return DAMAGED;
    for (size_t at = 0; at + sizeof(struct region) <= size; at += stride) {
        const struct region *region = (const void *)(first + at);

        if (region->type == MEMORY_USABLE)
            memory_map_add(&board->free_memory, region->start, region->size);
    }
    for (size_t at = 0; at + sizeof(struct region) <= size; at += stride) {
        const struct region *region = (const void *)(first + at);

        if (region->type != MEMORY_USABLE)
            memory_map_remove(&board->free_memory, region->start, region->size);
    }
    return nullptr;
}

static const char *read_regions_1(struct board *board, const struct info *info)
{
    const struct sized_region *regions = boot_table_at(info->memory_map, info->memory_map_size);

    if (!regions || info->memory_map_size < sizeof *regions)
        return DAMAGED;
    return add_regions(board, (const char *)&regions->region,
                       info->memory_map_size - sizeof regions->size,
                       sizeof regions->size + regions->size);
}

static const char *read_modules_1(struct board *board, const struct info *info)
{
    const struct module *modules =
        boot_table_at(info->modules, (uint64_t)info->module_count * sizeof *modules);
    const char *problem = nullptr;

    for (unsigned i = 0; i < info->module_count && !problem; i++) {
        if (!modules)
            return DAMAGED;

        const uint32_t text = modules[i].command_line;

        problem = add_module(board, modules[i].start, modules[i].end,
                             text ? physical_to_virtual(text) : "");
    }
    return problem;
}

static const char *read_version_1(struct board *board, uint32_t address)
{
    const struct info *info = boot_table_at(address, sizeof *info);
    const char *problem = nullptr;

    if (!info)
        return DAMAGED;
    if (info->flags & HAS_MEMORY_MAP)
        problem = read_regions_1(board, info);
    if (!problem && (info->flags & HAS_COMMAND_LINE))
        problem = set_command_line(board, physical_to_virtual(info->command_line));
    if (!problem && (info->flags & HAS_MODULES))
        problem = read_modules_1(board, info);
    return problem;
}

static void read_screen(struct screen *screen, const struct screen_tag *tag)
{
    if (tag->type != SCREEN_RGB && tag->type != SCREEN_TEXT)
        return;
    screen->address = tag->address;
    screen->pitch = tag->pitch;
    screen->width = tag->width;
    screen->height = tag->height;
    screen->pixel_size = (tag->pixel_bits + 7) / 8;
    screen->is_text = tag->type == SCREEN_TEXT;
}

/* Returns false if the module is something else. */
static bool read_font(struct screen *screen, const struct module_tag *module)
{
    const void *font = boot_table_at(module->start, sizeof screen->font);

    if (!font || module->end - module->start != sizeof screen->font ||
        __builtin_memcmp(module->command_line, FONT_MODULE, sizeof FONT_MODULE) != 0)
        return false;
    __builtin_memcpy(screen->font, font, sizeof screen->font);
    screen->has_font = true;
    return true;
}

static const char *read_tag(struct board *board, const struct tag *tag,
                            struct loader_extras *extras)
{
    const struct module_tag *module = (const void *)tag;
    const struct memory_map_tag *map = (const void *)tag;

    switch (tag->type) {
    case TAG_COMMAND_LINE:
        return set_command_line(board, (const char *)(tag + 1));
    case TAG_MODULE:
        if (read_font(&extras->screen, module))
            return nullptr;
        return add_module(board, module->start, module->end, module->command_line);
    case TAG_MEMORY_MAP:
        if (tag->size < sizeof *map)
            return DAMAGED;
        return add_regions(board, (const char *)(map + 1), tag->size - sizeof *map,
                           map->region_size);
    case TAG_SCREEN:
        read_screen(&extras->screen, (const void *)tag);
        return nullptr;
    case TAG_OLD_RSDP:
    case TAG_NEW_RSDP:
        if (!extras->rsdp || tag->type == TAG_NEW_RSDP)
            extras->rsdp = tag + 1;
        return nullptr;
    default:
        return nullptr;
    }
}

static const char *read_version_2(struct board *board, uint32_t address,
                                  struct loader_extras *extras)
{
    const struct info_2 *info = boot_table_at(address, sizeof *info);
    const char *problem = nullptr;

    if (!info || !boot_table_at(address, info->size))
        return DAMAGED;
    for (size_t at = sizeof *info; !problem;) {
        const struct tag *tag = (const void *)((const char *)info + at);

        if (at + sizeof *tag > info->size || tag->size < sizeof *tag || tag->size > info->size - at)
            return DAMAGED;
        if (tag->type == TAG_END)
            break;
        problem = read_tag(board, tag, extras);
        at += (tag->size + TAG_ALIGNMENT - 1) / TAG_ALIGNMENT * TAG_ALIGNMENT;
    }
    return problem;
}

const char *multiboot_read(struct board *board, uint32_t magic, uint32_t address,
                           struct loader_extras *extras)
{
    if (magic == MULTIBOOT_LOADER)
        return read_version_1(board, address);
    if (magic == MULTIBOOT2_LOADER)
        return read_version_2(board, address, extras);
    return "the loader speaks neither Multiboot nor Multiboot2";
}
