/*
 * libdw finds a unit only through .debug_aranges, which clang and rustc leave out, and finds scopes
 * by walking a whole unit for each address. So units and functions are indexed here, once.
 */
#include "host/symbols/lines.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <stdlib.h>

#include "host/base/sorted.h"
#include "host/base/text.h"

enum {
    NESTING_MAX = 64,
    UNPLACED_MAX = 4,
};

/* Some of the code of a unit or of a function. */
struct span {
    uint64_t start;
    uint64_t end;
    Dwarf_Die die;
};

struct lines {
    struct object *object;
    GArray *units;         /* struct span */
    GHashTable *functions; /* from a unit's DIE to the struct span_list of its functions */
    GPtrArray *found;      /* struct source_line */
    GStringChunk *strings;
    bool lacks_split_file; /* of some unit whose functions were asked for */
};

const struct source_line unknown_line = {.text = "??:0"};

struct span_list {
    struct object *object;
    GArray *spans;
    uint64_t discarded_end; /* of the longest that was left out */
};

/* The linker moves the code that it discards to 0. But firmware may really start there. */
static bool is_discarded(struct object *object, const struct span *span)
{
    if (span->start != 0)
        return false;

    const struct object_symbol *first = object_symbol_at(object, 0);
    const struct object_symbol *last = object_symbol_at(object, span->end - 1);

    return !first || first->data || !last || last->start + last->size != span->end;
}

static int add_spans(Dwarf_Die *die, void *context)
{
    struct span_list *list = context;
    struct span span = {.die = *die};
    Dwarf_Addr base;

    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &span.start, &span.end)) > 0;) {
        if (span.start >= span.end)
            continue;
        if (is_discarded(list->object, &span))
            list->discarded_end = MAX(list->discarded_end, span.end);
        else
            g_array_append_val(list->spans, span);
    }
    return DWARF_CB_OK;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* libdw opens whatever debug data names, and would hang on a FIFO. `within` may be relative. */
static bool is_safe_to_open(const struct object *object, const char *within, const char *name)
{
    g_autofree char *real = realpath(object->path, nullptr);
    g_autofree char *beside = g_path_get_dirname(real ? real : object->path);
    g_autofree char *folder = g_canonicalize_filename(within, beside);
    g_autofree char *path = g_canonicalize_filename(name, folder);

    return !g_file_test(path, G_FILE_TEST_EXISTS) || g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left;
    const struct span *b = right;

    return compare_numbers(a->start, b->start);
}

static Dwarf_Die *die_at(const GArray *spans, uint64_t address)
{
    struct span *span = sorted_floor(spans, struct span, start, address);

    return span && address < span->end ? &span->die : nullptr;
}

static Dwarf *dwarf_of(struct object *object)
{
    Dwarf *dwarf = object->format->dwarf(object);
    const char *shared;
    const void *id;

    if (dwarf && dwelf_dwarf_gnu_debugaltlink(dwarf, &shared, &id) > 0 &&
        !is_safe_to_open(object, ".", shared))
        return nullptr;
    return dwarf;
}

bool lines_are_readable(struct object *object)
{
    Dwarf_CU *unit;

    return dwarf_get_units(dwarf_of(object), nullptr, &unit, nullptr, nullptr, nullptr, nullptr) ==
           0;
}

bool lines_lack_split_file(const struct object *object)
{
    return object->lines && object->lines->lacks_split_file;
}

static void free_span_list(void *list)
{
    g_array_unref(((struct span_list *)list)->spans);
    g_free(list);
}

static struct lines *index_units(struct object *object)
{
    Dwarf *dwarf = dwarf_of(object);
    struct lines *lines = g_new0(struct lines, 1);
    Dwarf_CU *unit = nullptr;
    Dwarf_Die die;

    lines->object = object;
    lines->units = g_array_new(false, false, sizeof(struct span));
    lines->functions = g_hash_table_new_full(nullptr, nullptr, nullptr, free_span_list);
    lines->found = g_ptr_array_new_with_free_func(g_free);
    lines->strings = g_string_chunk_new(BUFSIZ);
    while (dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &die, nullptr) == 0)
        (void)add_spans(&die, &(struct span_list){object, lines->units});
    g_array_sort(lines->units, compare_spans);
    return lines;
}

/* With -gsplit-dwarf a unit keeps its lines, and its functions are in a file of their own. */
static Dwarf_Die unit_of_functions(struct lines *lines, Dwarf_Die *unit)
{
    const struct object *object = lines->object;
    const char *name = text_of(unit, DW_AT_dwo_name) ?: text_of(unit, DW_AT_GNU_dwo_name);
    Dwarf_Die split;

    if (name && is_safe_to_open(object, ".", name) &&
        is_safe_to_open(object, text_of(unit, DW_AT_comp_dir) ?: ".", name) &&
        dwarf_cu_info(unit->cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr) ==
            0 &&
        split.addr)
        return split;
    lines->lacks_split_file |= name != nullptr;
    return *unit;
}

static const struct span_list *functions_of(struct lines *lines, Dwarf_Die *unit)
{
    struct span_list *list = g_hash_table_lookup(lines->functions, unit->addr);

    if (!list) {
        Dwarf_Die holder = unit_of_functions(lines, unit);

        list = g_new(struct span_list, 1);
        *list = (struct span_list){lines->object, g_array_new(false, false, sizeof(struct span))};
        (void)dwarf_getfuncs(&holder, add_spans, list, 0);
        g_array_sort(list->spans, compare_spans);
        g_hash_table_insert(lines->functions, unit->addr, list);
    }
    return list;
}

/* libdw sorts all of a unit's rows together, so as far as discarded code reaches none is sure. */
static bool rows_are_mixed(struct lines *lines, Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Lines *rows;
    size_t count;
    Dwarf_Addr lowest;

    return dwarf_getsrclines(unit, &rows, &count) == 0 &&
           dwarf_lineaddr(dwarf_onesrcline(rows, 0), &lowest) == 0 && lowest == 0 &&
           address < functions_of(lines, unit)->discarded_end;
}

/* In DWARF 4, GCC may begin a block's ranges with an empty one at 0, which also ends a list. */
static bool is_unplaced_block(Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;

    return dwarf_tag(die) == DW_TAG_lexical_block && dwarf_ranges(die, 0, &base, &start, &end) <= 0;
}

/* Moves `scope` to its child that holds the address, through at most `blocks` that do not say. */
static bool descend(Dwarf_Die *scope, uint64_t address, int blocks)
{
    Dwarf_Die child;

    for (int end = dwarf_child(scope, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
        Dwarf_Die inner = child;

        if (dwarf_haspc(&child, address) > 0 ||
            (blocks > 0 && is_unplaced_block(&child) && descend(&inner, address, blocks - 1))) {
            *scope = inner;
            return true;
        }
    }
    return false;
}

static const char *keep(struct lines *lines, char *text)
{
    const char *kept = g_string_chunk_insert_const(lines->strings, text);

    g_free(text);
    return kept;
}

/* libdw puts the unit's folder before some paths, and not before others. */
static char *whole_path(Dwarf_Die *unit, const char *path)
{
    const char *folder = text_of(unit, DW_AT_comp_dir);

    if (!folder || g_path_is_absolute(path) ||
        (g_str_has_prefix(path, folder) && path[strlen(folder)] == '/'))
        return g_strdup(path);
    return g_build_filename(folder, path, nullptr);
}

static void set_position(struct lines *lines, struct source_line *line, Dwarf_Die *unit,
                         const char *path, uint64_t number)
{
    if (!path)
        return;

    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *name = text_printable(base, -1);

    line->path = keep(lines, whole_path(unit, path));
    line->line = (uint32_t)number;
    line->text = keep(lines, g_strdup_printf("%s:%u", name, line->line));
}

static void set_call_site(struct lines *lines, struct source_line *line, Dwarf_Die *unit,
                          Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Files *files;
    Dwarf_Word file;
    Dwarf_Word number;

    if (dwarf_getsrcfiles(unit, &files, nullptr) == 0 &&
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &number) == 0)
        set_position(lines, line, unit, dwarf_filesrc(files, file, nullptr, nullptr), number);
}

const char *lines_function_name(Dwarf_Die *function)
{
    /* Before DWARF 4, only a vendor's attribute had it. */
    const char *linked =
        text_of(function, DW_AT_linkage_name) ?: text_of(function, DW_AT_MIPS_linkage_name);

    return linked ?: dwarf_diename(function);
}

static struct source_line *new_line(struct lines *lines, const struct source_line *outer)
{
    struct source_line *line = g_memdup2(&unknown_line, sizeof unknown_line);

    line->outer = outer;
    g_ptr_array_add(lines->found, line);
    return line;
}

/* The innermost line, with all but its own position filled in. */
static struct source_line *follow_inlining(struct lines *lines, Dwarf_Die *unit, uint64_t address)
{
    const Dwarf_Die *function = die_at(functions_of(lines, unit)->spans, address);
    struct source_line *line = new_line(lines, nullptr);

    if (!function)
        return line;

    Dwarf_Die scope = *function;

    for (int depth = 0; depth < NESTING_MAX && descend(&scope, address, UNPLACED_MAX); depth++) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        set_call_site(lines, line, unit, &scope);
        line = new_line(lines, line);
        line->function = keep(lines, demangle(lines_function_name(&scope) ?: "??"));
    }
    return line;
}

const struct source_line *lines_find(struct object *object, uint64_t address)
{
    if (!object || !object->has_lines)
        return &unknown_line;
    if (!object->lines)
        object->lines = index_units(object);

    Dwarf_Die *unit = die_at(object->lines->units, address);

    if (!unit)
        return &unknown_line;

    struct source_line *line = new_line(object->lines, nullptr);
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int number;

    if (dwarf_lineno(row, &number) == 0 && !rows_are_mixed(object->lines, unit, address))
        set_position(object->lines, line, unit, dwarf_linesrc(row, nullptr, nullptr),
                     (uint64_t)number);
    return line;
}

const struct source_line *lines_add_inlining(struct object *object, uint64_t address,
                                             const struct source_line *found)
{
    if (found == &unknown_line)
        return found;

    struct lines *lines = object->lines;
    struct source_line *line = follow_inlining(lines, die_at(lines->units, address), address);

    line->path = found->path;
    line->text = found->text;
    line->line = found->line;
    return line;
}

void lines_free(struct lines *lines)
{
    if (!lines)
        return;
    g_array_unref(lines->units);
    g_hash_table_unref(lines->functions);
    g_ptr_array_unref(lines->found);
    g_string_chunk_free(lines->strings);
    g_free(lines);
}
