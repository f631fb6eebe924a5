/* Finds the image that an address is in: by a map, or else by where the image lies. */
#include "host/stream/resolver.h"

enum {
    CACHE_BITS_MIN = 12,
    CACHE_BITS_MAX = 20,
    SLOTS_FOR_PLACE = 4,
};

static void empty_cache(struct resolver *resolver, unsigned bits)
{
    g_free(resolver->cache);
    resolver->cache = g_new0(struct resolved, (size_t)1 << bits);
    resolver->cache_bits = bits;
}

void resolver_init(struct resolver *resolver, const struct run *run, struct images *images)
{
    *resolver = (struct resolver){run, images, tasks_new(images)};
    empty_cache(resolver, CACHE_BITS_MIN);
    if (run->origin == RUN_OUTSIDE)
        images_trust_offsets(images);
}

void resolver_clear(struct resolver *resolver)
{
    tasks_free(resolver->tasks);
    g_free(resolver->cache);
}

void resolver_switch(struct resolver *resolver, const struct space *space)
{
    resolver->spaces[false] = space;
    resolver->spaces[true] = tasks_kernel_space(resolver->tasks);
    resolver->windows[false].size = 0;
    resolver->windows[true].size = 0;
}

static uint64_t offset_in(const struct map *map, uint64_t address)
{
    return map->offset + (address - map->start);
}

void resolver_aim(struct resolver *resolver, uint64_t address, bool kernel)
{
    const struct space *space = resolver->spaces[kernel];
    const struct map *map = space_floor(space, address);
    struct address_window *window = &resolver->windows[kernel];

    if (!map || address > map->last) {
        const uint64_t start = map ? map->last + 1 : 0;
        const uint64_t end = space_next_start(space, address);

        *window = (struct address_window){start, end - start, .scope = space->serial};
        return;
    }
    *window =
        (struct address_window){map->start, map->last - map->start + 1, 0, space->serial, true};
    if (image_goes_by_offset(map->image)) {
        window->shift = map->offset - map->start;
        window->scope = ~(uint64_t)map->image->id;
    }
}

/* A target that reports no maps may still have said which kernel it is. */
static struct image *stated_kernel(const struct resolver *resolver)
{
    const struct bp_target *machine = &resolver->run->machine;

    return images_kernel(resolver->images,
                         (struct bp_bytes){machine->build_id, machine->build_id_size});
}

static struct image *unmapped_image(const struct resolver *resolver, uint64_t address, bool kernel)
{
    const bool mapped =
        kernel ? resolver->spaces[true]->maps->len != 0 : tasks_have_maps(resolver->tasks);

    /* From outside, all that matches has a map. With no code to match, the address must do. */
    if (resolver->run->origin == RUN_OUTSIDE)
        return resolver->run->code ? nullptr : images_at(resolver->images, address, true);
    if (!kernel || mapped || resolver->run->machine.build_id_size == 0)
        return images_at(resolver->images, address, !mapped);

    struct image *image = stated_kernel(resolver);

    (void)image_find_files(image);
    if (!image->segments || image_contains(image, address - image->bias))
        return image;
    return images_at(resolver->images, address, false);
}

static const struct place *search(struct resolver *resolver, uint64_t address, bool kernel)
{
    const struct map *map = space_floor(resolver->spaces[kernel], address);

    if (map && address <= map->last)
        return images_mapped_place(map->image, address, offset_in(map, address));

    struct image *image = unmapped_image(resolver, address, kernel);

    return images_place(resolver->images, image, image ? address - image->bias : address);
}

const struct place *resolver_fill(struct resolver *resolver, struct resolved *slot,
                                  uint64_t address, bool kernel)
{
    const struct address_window *window = &resolver->windows[kernel];
    const struct place *place = search(resolver, address, kernel);

    *slot = (struct resolved){address + window->shift, window->scope, place};
    if (resolver->cache_bits < CACHE_BITS_MAX &&
        place->id > (1U << resolver->cache_bits) / SLOTS_FOR_PLACE)
        empty_cache(resolver, resolver->cache_bits + 2);
    return place;
}

const struct place *resolver_function(struct resolver *resolver, uint64_t address, bool kernel,
                                      uint64_t *own)
{
    const struct map *map = space_floor(resolver->spaces[kernel], address);

    if (map && address <= map->last)
        return images_mapped_function(map->image, address, offset_in(map, address), own);

    const struct place *place = resolver_place(resolver, address, kernel);

    *own = place->address;
    return place;
}

static const struct symbol *variable_at(struct image *image, uint64_t own, uint64_t *offset)
{
    const struct symbol *symbol = image_symbol_at(image, own);

    if (symbol)
        *offset = own - symbol->start;
    return symbol;
}

static const struct symbol *variable_in(const struct space *space, uint64_t address,
                                        uint64_t *offset)
{
    const struct map *map = space_floor(space, address);

    /* Zeroed data may lie past its file's map, or in a nameless one that follows it. */
    for (int tries = 0; map && tries < 2; tries++) {
        uint64_t own;

        if (image_address(map->image, address, offset_in(map, address), &own) &&
            image_contains(map->image, own))
            return variable_at(map->image, own, offset);
        if (map->image->segments && address <= map->last)
            break;
        map = map->start != 0 ? space_floor(space, map->start - 1) : nullptr;
    }
    return nullptr;
}

const struct symbol *resolver_data(struct resolver *resolver, uint64_t address, uint64_t *offset)
{
    const bool kernel = address >= resolver->run->machine.kernel_base;
    const struct symbol *symbol = variable_in(resolver->spaces[false], address, offset);

    if (!symbol)
        symbol = variable_in(resolver->spaces[true], address, offset);
    if (symbol)
        return symbol;

    struct image *image = unmapped_image(resolver, address, kernel);

    return image ? variable_at(image, address - image->bias, offset) : nullptr;
}
