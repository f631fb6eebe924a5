/* Tries a page where each image is expected, and then wherever its bytes lead. */
#include "host/match/matcher.h"

#include "host/base/error.h"
#include "host/match/differences.h"
#include "host/match/snippets.h"

enum {
    NEAR_PERCENT = 70,
    PATCHED_ONE_IN = 4,
    /* Evidence for a place that nothing else suggests: bytes, or calls. */
    FOUND_BYTES = 96,
    FOUND_UNALIGNED_BYTES = 512,
    FOUND_CALLS = 6,
    FEW_CALLS = 2,
    BIASES_MAX = 16,
    RANDOMISED_ALIGNMENT = 2 << 20,
};

/* No map has this offset, so a reader goes by the address. */
constexpr uint64_t NOT_IN_FILE = UINT64_C(1) << 62;

struct candidate {
    struct image *image;
    bool named; /* by the user */
    GArray *stretches;
    uint64_t low, high;
    bool patches_itself;
    GArray *biases; /* uint64_t: the one that is expected, and then those that were found */
    bool seen;
    bool seen_as_expected;
    bool usurped;        /* other kernel code ran where it was expected, after it did */
    const char *changed; /* a function that ran, or lay beside one, with other bytes */
};

struct matcher {
    guint count;
    struct candidate *candidates;
    struct snippets *snippets; /* nullptr until it is needed */
};

/* The best so far for one page. */
struct search {
    struct seen_page page;
    uint64_t address;
    bool kernel;
    struct lead lead;
    struct fit fit;
    uint64_t score; /* 0 while nothing fits */
    uint64_t alike;
};

static void survey(struct candidate *candidate)
{
    const GArray *stretches = candidate->stretches;

    candidate->low = UINT64_MAX;
    for (guint i = 0; i < stretches->len; i++) {
        const struct stretch *stretch = &g_array_index(stretches, struct stretch, i);

        candidate->low = MIN(candidate->low, stretch->start);
        candidate->high = MAX(candidate->high, stretch->end);
        /* Linux, Xen and their kin choose among instructions as they boot. */
        candidate->patches_itself |= !stretch->name || strstr(stretch->name, "alternative");
    }
    candidate->low = MIN(candidate->low, candidate->high);
}

struct matcher *matcher_new(const GArray *given)
{
    struct matcher *matcher = g_new0(struct matcher, 1);

    matcher->count = given->len;
    matcher->candidates = g_new0(struct candidate, given->len);
    for (guint i = 0; i < given->len; i++) {
        const struct given_image *offer = &g_array_index(given, struct given_image, i);
        struct candidate *candidate = &matcher->candidates[i];

        candidate->image = offer->image;
        candidate->named = offer->named;
        candidate->stretches = stretches_of(offer->image);
        candidate->biases = g_array_new(false, false, sizeof(uint64_t));
        g_array_append_val(candidate->biases, offer->image->bias);
        survey(candidate);
    }
    return matcher;
}

void matcher_free(struct matcher *matcher)
{
    for (guint i = 0; i < matcher->count; i++) {
        g_array_unref(matcher->candidates[i].stretches);
        g_array_unref(matcher->candidates[i].biases);
    }
    g_clear_pointer(&matcher->snippets, snippets_free);
    g_free(matcher->candidates);
    g_free(matcher);
}

static bool is_near(const struct fit *fit)
{
    return fit->equal * 100 >= fit->compared * NEAR_PERCENT;
}

/* A page is still the image's if one function differs amid exact ones, or a few do a little. */
static bool is_patched(const struct fit *fit)
{
    return fit->changed <= 1 ||
           (fit->replaced == 0 && fit->changed <= fit->functions / PATCHED_ONE_IN);
}

static bool code_fits(const struct candidate *candidate, const struct search *search,
                      const struct fit *fit, uint64_t bias, bool known)
{
    const bool aligned = bias % VPMU_PAGE_SIZE == 0;
    /* A boot sector has too few bytes, but it is all there. One shared routine is not enough. */
    const bool whole = !search->page.ran && fit->changed == 0 &&
                       fit->end - fit->start > (candidate->high - candidate->low) / 2;
    const unsigned needed = aligned || whole ? FOUND_BYTES : FOUND_UNALIGNED_BYTES;

    if (!is_near(fit) || (!known && fit->equal < needed))
        return false;
    if (!search->kernel)
        return fit->changed == 0 || (candidate->patches_itself && !fit->first_changed);
    /* Code that has moved by a little is that of another build. */
    if (!aligned &&
        bias + (candidate->high - candidate->low) < 2 * (candidate->high - candidate->low))
        return known;
    /* Only relocation changes many functions. */
    return bias != 0 || candidate->patches_itself || is_patched(fit);
}

static bool calls_fit(const struct candidate *candidate, const struct search *search,
                      const struct fit *fit, uint64_t bias, bool known)
{
    const struct stretch *running = stretch_at(candidate->stretches, search->address - bias);

    if (!known)
        return is_near(fit) && fit->equal >= FOUND_CALLS;
    if (fit->equal > 0 && is_near(fit))
        return true;
    /* Such a kernel keeps its patches, which are full of calls, beside its code. */
    if (candidate->patches_itself && fit->equal >= FOUND_CALLS && fit->equal >= fit->compared / 3)
        return true;
    /* Among the few calls that have run, even one that misses says much. */
    if (candidate->seen)
        return fit->compared - fit->equal <= (search->page.ran ? 0 : FEW_CALLS) &&
               (candidate->seen_as_expected || bias != 0);
    return fit->compared == 0 && running && running->start == search->address - bias;
}

static bool has_running_code(const struct fit *fit, struct seen_page page)
{
    return fit->start <= page.running && page.running < fit->end;
}

/*
 * Several images may share a page, so the one with the running code comes first. Then names beat
 * none, checked bytes beat checked calls, and more of them beat fewer.
 */
static uint64_t score_of(const struct candidate *candidate, const struct fit *fit,
                         struct seen_page page)
{
    const uint64_t rank = 4 * has_running_code(fit, page) + 2 * candidate->image->names->has_names +
                          (candidate->image->code != nullptr);

    return rank * 2 * VPMU_PAGE_SIZE + fit->equal + 1;
}

static uint64_t file_offset(const struct image *image, uint64_t own, unsigned start)
{
    for (guint i = 0; i < image->segments->len; i++) {
        const struct segment *segment = &g_array_index(image->segments, struct segment, i);

        if (own + start - segment->address < segment->file_size)
            return segment->offset + own - segment->address;
    }
    return NOT_IN_FILE;
}

static void try_lead(const struct matcher *matcher, struct search *search, struct lead lead,
                     bool known)
{
    const struct candidate *candidate = &matcher->candidates[lead.image];
    struct object *code = candidate->image->code;
    const uint64_t bias = outside_page_of(search->address) - lead.own;

    if (lead.own + VPMU_PAGE_SIZE - candidate->low >=
        candidate->high - candidate->low + VPMU_PAGE_SIZE)
        return;

    struct fit fit = code ? fit_by_code(code, candidate->stretches, search->page, lead.own)
                          : fit_by_calls(candidate->stretches, search->page, lead.own);

    /* What has replaced a function must not get its name. */
    if (code && bias == 0 && !candidate->patches_itself) {
        fit.start = MAX(fit.start, fit.sure_start);
        fit.end = MIN(fit.end, fit.sure_end);
    }
    if (fit.start >= fit.end ||
        !(code ? code_fits : calls_fit)(candidate, search, &fit, bias, known))
        return;

    const uint64_t score = score_of(candidate, &fit, search->page);

    if (score > search->score) {
        *search = (struct search){search->page, search->address, search->kernel, lead, fit, score};
    } else if (score == search->score && lead.image < OUTSIDE_ALIKE_MAX &&
               lead.own == search->lead.own &&
               file_offset(candidate->image, lead.own, fit.start) ==
                   file_offset(matcher->candidates[search->lead.image].image, lead.own,
                               fit.start)) {
        search->alike |= UINT64_C(1) << lead.image;
    }
}

static void try_known_places(const struct matcher *matcher, struct search *search)
{
    for (guint image = 0; image < matcher->count; image++) {
        const GArray *biases = matcher->candidates[image].biases;

        for (guint i = 0; i < biases->len; i++) {
            const uint64_t own =
                outside_page_of(search->address) - g_array_index(biases, uint64_t, i);

            try_lead(matcher, search, (struct lead){image, own}, true);
        }
    }
}

static void index_images(struct matcher *matcher)
{
    matcher->snippets = snippets_new();
    for (guint i = 0; i < matcher->count; i++) {
        const struct candidate *candidate = &matcher->candidates[i];

        if (candidate->image->code)
            snippets_add(matcher->snippets, i, candidate->image->code, candidate->stretches);
    }
}

/* With no bytes to look up, only the places that a randomised kernel can have are tried. */
static void try_randomised(const struct matcher *matcher, struct search *search, guint image)
{
    const struct candidate *candidate = &matcher->candidates[image];
    const uint64_t first = outside_page_of(candidate->low);
    const uint64_t skew = (outside_page_of(search->address) - first) % RANDOMISED_ALIGNMENT;

    for (uint64_t at = skew; at < candidate->high - first && at < UINT32_MAX;
         at += RANDOMISED_ALIGNMENT) {
        if (file_offset(candidate->image, first + at, 0) != NOT_IN_FILE)
            try_lead(matcher, search, (struct lead){image, first + at}, false);
    }
}

static void try_anywhere(struct matcher *matcher, struct search *search)
{
    if (!matcher->snippets)
        index_images(matcher);

    g_autoptr(GArray) leads = snippets_find(matcher->snippets, search->page.bytes);

    for (guint i = 0; i < leads->len; i++) {
        const struct lead lead = g_array_index(leads, struct lead, i);

        if (search->kernel || !matcher->candidates[lead.image].image->fixed)
            try_lead(matcher, search, lead, false);
    }
    for (guint image = 0; search->kernel && image < matcher->count; image++) {
        if (!matcher->candidates[image].image->code)
            try_randomised(matcher, search, image);
    }
}

static void remember(struct candidate *candidate, const struct search *search)
{
    const uint64_t bias = outside_page_of(search->address) - search->lead.own;
    GArray *biases = candidate->biases;

    candidate->seen = true;
    candidate->seen_as_expected |= search->kernel && bias == candidate->image->bias;
    if (bias == 0 && !candidate->patches_itself && !candidate->changed)
        candidate->changed = search->fit.first_changed ?: search->fit.first_filled;
    for (guint i = 0; i < biases->len; i++) {
        if (g_array_index(biases, uint64_t, i) == bias)
            return;
    }
    if (biases->len == BIASES_MAX)
        g_array_remove_index(biases, 1);
    g_array_append_val(biases, bias);
}

struct outside_image matcher_describe(const struct matcher *matcher, uint32_t index)
{
    if (index >= matcher->count)
        return (struct outside_image){};

    const struct image *image = matcher->candidates[index].image;
    struct outside_image described = {
        .build_id_size = image->build_id.size,
        .library = !image->fixed && strstr(image->raw_path, ".so"),
    };

    g_strlcpy(described.name, image->raw_path, sizeof described.name);
    memcpy(described.build_id, image->build_id.bytes, sizeof described.build_id);
    return described;
}

/* Returns whether the code runs where some image has a function. */
static bool note_usurper(struct matcher *matcher, uint64_t address)
{
    bool usurper = false;

    for (guint i = 0; i < matcher->count; i++) {
        struct candidate *candidate = &matcher->candidates[i];

        if (stretch_at(candidate->stretches, address - candidate->image->bias)) {
            candidate->usurped |= candidate->seen;
            usurper = true;
        }
    }
    return usurper;
}

struct outside_match matcher_match(struct matcher *matcher, struct seen_page page, uint64_t address,
                                   bool kernel)
{
    struct search search = {page, address, kernel};
    struct outside_match match = {.origin.image = OUTSIDE_NO_IMAGE};

    search.page.running = address % VPMU_PAGE_SIZE;
    try_known_places(matcher, &search);
    if (!has_running_code(&search.fit, search.page) && matcher->count > 0)
        try_anywhere(matcher, &search);
    if (kernel && !has_running_code(&search.fit, search.page))
        match.usurper = note_usurper(matcher, address);
    if (search.score == 0)
        return match;

    struct candidate *candidate = &matcher->candidates[search.lead.image];

    remember(candidate, &search);
    for (uint64_t rest = search.alike; rest; rest &= rest - 1)
        remember(&matcher->candidates[__builtin_ctzll(rest)], &search);
    match.origin =
        (struct outside_origin){search.lead.image,
                                search.fit.start,
                                search.fit.end,
                                search.lead.own,
                                file_offset(candidate->image, search.lead.own, search.fit.start),
                                search.alike};
    memcpy(match.variables, search.fit.variables, sizeof match.variables);
    return match;
}

struct outside_differences matcher_differences(const struct matcher *matcher, uint64_t images)
{
    struct compared_image compared[OUTSIDE_ALIKE_MAX];
    unsigned count = 0;

    for (guint i = 0; i < MIN(matcher->count, OUTSIDE_ALIKE_MAX); i++) {
        const struct candidate *candidate = &matcher->candidates[i];

        if ((images >> i & 1) && candidate->image->code)
            compared[count++] = (struct compared_image){UINT64_C(1) << i, candidate->image->code,
                                                        candidate->stretches};
    }
    return differences_find(compared, count);
}

bool matcher_has_seen(const struct matcher *matcher, uint32_t image)
{
    return matcher->candidates[image].seen;
}

void matcher_vouch_for(struct matcher *matcher, uint32_t image)
{
    matcher->candidates[image].seen = true;
}

/* Returns whether it had a complaint. */
static bool warn_of(const struct candidate *candidate)
{
    const char *name = candidate->image->name;

    if (!candidate->seen && candidate->named)
        warning("%s does not match any code that ran, so it names nothing (is it this build, and "
                "was it booted?)",
                name);
    /* A file with no symbols may be a packed kernel, which unpacks itself where it lies. */
    else if (candidate->usurped && candidate->image->names->has_names)
        warning("%s does not match all of the code that ran in its place, which is left with no "
                "names (is it this build?)",
                name);
    else if (candidate->changed && candidate->named)
        warning("%s does not match the running code in %s (it was rebuilt, or changes itself)",
                name, candidate->changed);
    else
        return false;
    return true;
}

void matcher_warn(const struct matcher *matcher)
{
    bool accounted_for = matcher->count == 0;

    for (guint i = 0; i < matcher->count; i++)
        accounted_for |= warn_of(&matcher->candidates[i]) || matcher->candidates[i].seen;
    if (!accounted_for)
        warning("no image matches any code that ran (give --image FILE)");
}
