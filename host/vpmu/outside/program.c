/* Code that runs on into a page goes unheard of, so neighbouring pages are looked at before. */
#include "host/vpmu/outside/program.h"

#include <glib.h>

static bool are_several(uint64_t images)
{
    return images & (images - 1);
}

static bool is_a_programs(struct code_pages *pages, const struct outside_origin *origin)
{
    return origin && origin->image != OUTSIDE_NO_IMAGE &&
           !code_pages_image(pages, origin->image)->library;
}

void guest_program_clear(struct guest_program *program)
{
    g_free(program->sight);
    program->sight = NULL;
}

bool guest_program_may_be(const struct guest_program *program, uint32_t image)
{
    return image == program->image ||
           (image < OUTSIDE_ALIKE_MAX && (program->candidates >> image & 1));
}

bool guest_program_has(const struct guest_program *program, const struct outside_origin *origin)
{
    return origin && (origin->image == program->image ||
                      (outside_origin_images(origin) & program->candidates));
}

/* Processes take turns at one address, and `pages` would have to ask the host at each turn. */
bool guest_program_is_there(struct guest_program *program, struct code_pages *pages)
{
    uint8_t page[VPMU_PAGE_SIZE];

    if (!code_pages_read(pages, program->landmark, page))
        return false;
    if (program->sight && memcmp(page, program->sight, sizeof page) == 0)
        return true;
    if (!guest_program_has(program, code_pages_identify(pages, program->landmark, 1, VPMU_USER)))
        return false;
    guest_program_clear(program);
    program->sight = g_memdup2(page, sizeof page);
    return true;
}

/* Code that others have too proves nothing, nor does a library's, or that of an absent page. */
bool guest_program_is_left(struct guest_program *program, struct code_pages *pages,
                           const struct outside_origin *origin)
{
    if (program->image == OUTSIDE_NO_IMAGE)
        return false;
    if (guest_program_has(program, origin))
        return (outside_origin_images(origin) & ~program->candidates) &&
               !guest_program_is_there(program, pages);
    return is_a_programs(pages, origin) || !guest_program_is_there(program, pages);
}

static void narrow(struct guest_program *program, uint64_t address,
                   const struct outside_origin *origin)
{
    const uint64_t left = program->candidates & outside_origin_images(origin);

    if (left == 0 || left == program->candidates)
        return;
    program->candidates = left;
    program->image = __builtin_ctzll(left);
    program->landmark = address;
    guest_program_clear(program);
}

/* Stops at a page that is absent, to go on from there once the kernel has brought it in. */
static void look_along(struct guest_program *program, struct code_pages *pages, uint64_t *next,
                       uint64_t step)
{
    while (*next != 0 && are_several(program->candidates)) {
        const struct outside_origin *origin = code_pages_identify(pages, *next, 1, VPMU_USER);

        if (!origin)
            return;
        narrow(program, *next, origin);
        *next = guest_program_has(program, origin) ? *next + step : 0;
    }
}

void guest_program_run(struct guest_program *program, struct code_pages *pages, uint64_t address,
                       const struct outside_origin *origin)
{
    const uint64_t page = outside_page_of(address);

    if (program->image == OUTSIDE_NO_IMAGE && is_a_programs(pages, origin))
        *program = (struct guest_program){origin->image, outside_origin_images(origin), address,
                                          .unseen = {page - 1, page + VPMU_PAGE_SIZE}};
    if (!are_several(program->candidates))
        return;
    narrow(program, address, origin);
    look_along(program, pages, &program->unseen[1], VPMU_PAGE_SIZE);
    look_along(program, pages, &program->unseen[0], -(uint64_t)VPMU_PAGE_SIZE);
}
