/* Compares a page with an image. Kernels relocate and patch themselves, so near is good enough. */
#include "host/match/fit.h"

#include "host/base/sorted.h"
#include "host/base/x86.h"

enum {
    PIECE = 32, /* bytes that agree or differ as one */
    VARIABLE_MAX = 64,
    OPCODE_CALL = 0xe8,
};

GArray *stretches_of(const struct image *image)
{
    GArray *stretches = g_array_new(false, false, sizeof(struct stretch));
    const GArray *symbols = object_symbols(image->names);

    for (guint i = 0; image->names->has_names && i < symbols->len; i++) {
        const struct object_symbol *symbol = &g_array_index(symbols, struct object_symbol, i);
        const struct stretch function = {symbol->start, symbol->start + symbol->size, symbol->name,
                                         !symbol->untyped,
                                         symbol->untyped && symbol->size <= VARIABLE_MAX};

        if (!symbol->data)
            g_array_append_val(stretches, function);
    }

    const bool nameless = stretches->len == 0;

    for (guint i = 0; nameless && i < image->segments->len; i++) {
        const struct segment *segment = &g_array_index(image->segments, struct segment, i);
        const struct stretch all = {segment->address, segment->address + segment->file_size};

        g_array_append_val(stretches, all);
    }
    return stretches;
}

guint stretch_first_after(const GArray *stretches, uint64_t own)
{
    return sorted_rank(stretches, struct stretch, end, own);
}

const struct stretch *stretch_at(const GArray *stretches, uint64_t own)
{
    const guint index = stretch_first_after(stretches, own);

    if (index == stretches->len || g_array_index(stretches, struct stretch, index).start > own)
        return nullptr;
    return &g_array_index(stretches, struct stretch, index);
}

/* A page may begin before an image that is linked at 0. */
static uint64_t first_address_of(uint64_t own)
{
    return own + VPMU_PAGE_SIZE < own ? 0 : own;
}

struct stretch_part stretch_part_in(struct object *code, const struct stretch *stretch,
                                    uint64_t own)
{
    const uint64_t address = MAX(stretch->start, first_address_of(own));
    struct stretch_part part = {address - own};

    if (part.start < VPMU_PAGE_SIZE) {
        part.file = object_bytes_at(code, address);
        part.file.size =
            MIN(part.file.size, MIN(stretch->end - address, VPMU_PAGE_SIZE - part.start));
    }
    return part;
}

/* Returns false if it is taken for a variable. */
static bool note_change(struct fit *fit, const struct stretch *stretch, struct seen_page page,
                        unsigned start, unsigned size)
{
    if (!stretch->may_vary || page.ran) {
        if (fit->changed++ == 0)
            fit->first_changed = stretch->name;
        return true;
    }
    fit->varied++;
    for (unsigned at = start; at < start + size; at++)
        outside_set_bit(fit->variables, at);
    if (page.running - start < size)
        fit->varied_running = stretch->name;
    return false;
}

/* Once one of them runs, none can be trusted to be a variable. */
static void doubt_variables(struct fit *fit)
{
    fit->changed += fit->varied;
    fit->replaced += fit->varied;
    fit->first_changed = fit->varied_running;
    memset(fit->variables, 0, sizeof fit->variables);
}

struct comparison {
    struct object *code;
    const GArray *stretches;
    guint first; /* of the stretches in the page */
    struct seen_page page;
    uint64_t own;
};

static bool has_run(struct seen_page page, size_t at)
{
    return !page.ran || outside_bit(page.ran, at);
}

/* Stubs differ in a byte or two, so one that has taken another's place looks merely patched. */
static bool is_a_neighbour(const struct comparison *comparison, unsigned start, size_t size)
{
    const struct seen_page page = comparison->page;

    for (guint i = comparison->first; i < comparison->stretches->len; i++) {
        const struct stretch_part other = stretch_part_in(
            comparison->code, &g_array_index(comparison->stretches, struct stretch, i),
            comparison->own);
        const uint8_t *bytes = other.file.data;
        size_t at = 0;

        if (other.start >= VPMU_PAGE_SIZE)
            break;
        while (other.file.size == size && at < size &&
               (!has_run(page, start + at) || bytes[at] == page.bytes[start + at]))
            at++;
        if (at == size)
            return true;
    }
    return false;
}

static void note_replacement(struct fit *fit, unsigned running, unsigned start, unsigned end)
{
    fit->replaced++;
    if (start <= running)
        fit->sure_start = end;
    else
        fit->sure_end = MIN(fit->sure_end, start);
}

/* Adds a function's part of the page. What lies between two parts that agree counts as theirs. */
static void compare(struct fit *fit, const struct comparison *comparison,
                    const struct stretch *stretch, unsigned start, struct bp_bytes file)
{
    const struct seen_page page = comparison->page;
    unsigned compared = 0;
    unsigned equal = 0;
    bool agrees = false;

    for (size_t piece = 0; piece < file.size; piece += PIECE) {
        const uint8_t *bytes = file.data;
        int votes = 0;

        for (size_t at = piece; at < MIN(piece + PIECE, file.size); at++) {
            const bool same = bytes[at] == page.bytes[start + at];

            if (!has_run(page, start + at))
                continue;
            if (bytes[at] == 0) {
                if (!same && stretch->typed && !fit->first_filled)
                    fit->first_filled = stretch->name;
                continue;
            }
            compared++;
            equal += same;
            votes += same ? 1 : -1;
        }
        agrees |= votes > 0;
    }
    fit->compared += compared;
    fit->equal += equal;
    fit->functions += compared != 0;
    if (equal != compared && note_change(fit, stretch, page, start, file.size) &&
        (equal <= compared / 2 || is_a_neighbour(comparison, start, file.size)))
        note_replacement(fit, page.running, start, start + file.size);
    if (!agrees)
        return;
    if (fit->start == fit->end)
        fit->start = start;
    fit->end = start + file.size;
}

struct fit fit_by_code(struct object *code, const GArray *stretches, struct seen_page page,
                       uint64_t own)
{
    const struct comparison comparison = {
        code, stretches, stretch_first_after(stretches, first_address_of(own)), page, own};
    struct fit fit = {.sure_end = VPMU_PAGE_SIZE};

    for (guint i = comparison.first; i < stretches->len; i++) {
        const struct stretch *stretch = &g_array_index(stretches, struct stretch, i);
        const struct stretch_part part = stretch_part_in(code, stretch, own);

        if (part.start >= VPMU_PAGE_SIZE)
            break;
        compare(&fit, &comparison, stretch, part.start, part.file);
    }
    if (fit.varied_running)
        doubt_variables(&fit);
    return fit;
}

/* Bytes that only look like a call lead anywhere, and so hardly ever into the image. */
struct fit fit_by_calls(const GArray *stretches, struct seen_page page, uint64_t own)
{
    struct fit fit = {};

    for (unsigned at = 0; at < VPMU_PAGE_SIZE; at++) {
        int32_t distance;

        if (page.bytes[at] != OPCODE_CALL || at + X86_CALL_LENGTH > VPMU_PAGE_SIZE ||
            (page.calls && !outside_bit(page.calls, at)) || !stretch_at(stretches, own + at))
            continue;
        memcpy(&distance, page.bytes + at + 1, sizeof distance);

        const uint64_t target = own + at + X86_CALL_LENGTH + distance;
        const struct stretch *callee = stretch_at(stretches, target);

        /* A thunk calls just ahead of itself. */
        if (callee && (callee->start == target || (uint32_t)distance > PIECE)) {
            fit.compared++;
            fit.equal += callee->start == target;
        }
    }
    for (guint i = stretch_first_after(stretches, own); i < stretches->len; i++) {
        const struct stretch *stretch = &g_array_index(stretches, struct stretch, i);
        const uint64_t start = MAX(stretch->start, own) - own;

        if (start >= VPMU_PAGE_SIZE)
            break;
        fit.start = fit.end == 0 ? start : fit.start;
        fit.end = MIN(stretch->end - own, VPMU_PAGE_SIZE);
    }
    return fit;
}
