/* Code that runs on into a page goes unheard of, so the pages that tell are looked at before. */
#include "host/vpmu/outside/program.h"

static bool are_several(uint64_t images)
{
    return images & (images - 1);
}

static void set_candidates(struct guest_program *program, uint64_t candidates)
{
    program->candidates = candidates;
    program->image = candidates ? (uint32_t)__builtin_ctzll(candidates) : GUEST_STRANGER;
}

/* `bias` leads from the images' own addresses to the guest's. Returns whether any was ruled out. */
static bool rule_out(struct code_pages *pages, struct guest_program *program, uint64_t bias)
{
    const uint64_t before = program->candidates;
    const struct outside_differences *differences = code_pages_differences(pages, before);

    for (uint32_t i = 0; i < differences->count && program->candidates == before; i++) {
        const struct outside_difference *place = &differences->places[i];
        const struct outside_origin *there =
            code_pages_identify(pages, place->own + bias, 1, VPMU_USER);
        const uint64_t found = outside_origin_images(there) & before;

        if (there)
            set_candidates(program, found ? found : before & ~place->owners);
        /* An image with no bit of its own may have the common pages too. */
        if (there && !program->candidates && there->image >= OUTSIDE_ALIKE_MAX)
            program->image = there->image == OUTSIDE_NO_IMAGE ? GUEST_STRANGER : there->image;
    }
    return program->candidates != before;
}

struct guest_program guest_program_at(struct code_pages *pages, uint64_t address,
                                      const struct outside_origin *origin)
{
    if (!origin || origin->image == OUTSIDE_NO_IMAGE ||
        code_pages_image(pages, origin->image)->library)
        return (struct guest_program){OUTSIDE_NO_IMAGE};

    struct guest_program program = {origin->image, outside_origin_images(origin), address};

    while (are_several(program.candidates) &&
           rule_out(pages, &program, outside_page_of(address) - origin->own))
        continue;
    program.seen_there = program.candidates;
    return program;
}

bool guest_programs_agree(const struct guest_program *a, const struct guest_program *b)
{
    return a->image != OUTSIDE_NO_IMAGE &&
           (a->image == b->image || (a->candidates & b->candidates));
}

/* If the page that told is gone, another process is starting under the same root. */
bool guest_program_is_there(struct code_pages *pages, const struct guest_program *program)
{
    const struct guest_program now = guest_program_at(
        pages, program->landmark, code_pages_identify(pages, program->landmark, 1, VPMU_USER));

    return guest_programs_agree(program, &now) && !(now.candidates & ~program->seen_there);
}

/* Code that others have too proves nothing, nor does a library's, or that of an absent page. */
bool guest_program_is_left(struct code_pages *pages, const struct guest_program *program,
                           const struct guest_program *seen)
{
    if (program->image == OUTSIDE_NO_IMAGE)
        return false;
    if (seen->image == OUTSIDE_NO_IMAGE)
        return !guest_program_is_there(pages, program);
    return !guest_programs_agree(program, seen) ||
           ((seen->candidates & ~program->candidates) && !guest_program_is_there(pages, program));
}

void guest_program_narrow(struct guest_program *program, const struct guest_program *seen)
{
    const uint64_t left = program->candidates & seen->candidates;

    if (program->image == OUTSIDE_NO_IMAGE) {
        *program = *seen;
    } else if (left != 0 && left != program->candidates) {
        *program = *seen;
        set_candidates(program, left);
    }
}

bool guest_program_may_be(const struct guest_program *program, uint32_t image)
{
    return image == program->image ||
           (image < OUTSIDE_ALIKE_MAX && (program->candidates >> image & 1));
}
