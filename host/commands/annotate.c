/* bareperf annotate: a function's source and instructions, with their samples. */
#include "host/annotate/listing.h"
#include "host/base/error.h"
#include "host/cli/command.h"
#include "host/output/view.h"

enum width_choice {
    WIDTH_AUTO,
    WIDTH_16,
    WIDTH_32,
    WIDTH_64
};

struct annotate_choice {
    const char *symbol;
    bool no_source;
    GPtrArray *source_folders;
    enum syntax syntax;
    enum width_choice width;
    bool json;
    struct view_choice view;
};

static const struct option_spec annotate_options[] = {
    OPTION("symbol", 's', OPTION_TEXT, struct annotate_choice, symbol, "SYMBOL",
           "the function (default: the one with the largest share)"),
    OPTION("no-source", 0, OPTION_SET, struct annotate_choice, no_source, nullptr,
           "show the instructions alone"),
    OPTION("source-dir", 0, OPTION_TEXTS, struct annotate_choice, source_folders, "FOLDER",
           "look for source files here first"),
    OPTION("disassembler-style", 'M', OPTION_CHOICE, struct annotate_choice, syntax, "att|intel",
           "the syntax (default: att)"),
    OPTION("bits", 0, OPTION_CHOICE, struct annotate_choice, width, "auto|16|32|64",
           "the mode that the code runs in"),
    OPTION("json", 0, OPTION_SET, struct annotate_choice, json, nullptr, "write JSON"),
    OPTION_OF_PERF("force", 'f'),
    OPTION_OF_PERF("stdio", 0),
    OPTION_OF_PERF("stdio2", 0),
    {},
};

struct annotation {
    const struct viewing *viewing;
    struct spots *spots;
    struct sources *sources;
};

static void add_sample(void *context, const struct sample *sample)
{
    spots_add(((struct annotation *)context)->spots, sample);
}

static bool begin(const struct viewing *viewing, struct sink *sink, GError **error)
{
    const struct annotate_choice *const choice = viewing->options;
    struct annotation *const annotation = g_new(struct annotation, 1);

    (void)error;
    *annotation = (struct annotation){viewing, spots_new(viewing->input->run, choice->symbol),
                                      sources_new(choice->source_folders)};
    sink->context = annotation;
    sink->sample = add_sample;
    sink->coarse = true;
    return true;
}

static void write_listings(const GPtrArray *listings, bool as_json, struct output *output)
{
    if (as_json) {
        json_object *const json = json_object_new_array();

        for (uint32_t i = 0; i < listings->len; i++)
            json_object_array_add(json, listing_to_json(listings->pdata[i]));
        output_json(output, json, true);
        return;
    }
    for (uint32_t i = 0; i < listings->len; i++) {
        output_text(output, i ? "\n" : "");
        listing_print(listings->pdata[i], output);
    }
}

/* Overloads have one name, and so one cause. It is said once: with no listing, as the error. */
static bool add_listings(GPtrArray *listings, const struct listing_plan *plan,
                         const GPtrArray *functions, GError **error)
{
    g_autoptr(GPtrArray) causes = g_ptr_array_new_with_free_func(g_free);

    for (uint32_t i = 0; i < functions->len; i++) {
        g_autoptr(GError) cause = nullptr;
        struct listing *const listing = listing_new(plan, functions->pdata[i], &cause);

        if (listing)
            g_ptr_array_add(listings, listing);
        else if (!g_ptr_array_find_with_equal_func(causes, cause->message, g_str_equal, nullptr))
            g_ptr_array_add(causes, g_strdup(cause->message));
    }
    for (uint32_t i = listings->len == 0; i < causes->len; i++)
        warning("%s", (const char *)causes->pdata[i]);
    return listings->len != 0 || refuse(error, "%s", (const char *)causes->pdata[0]);
}

static bool finish(void *state, GError **error)
{
    static const unsigned bits[] = {[WIDTH_16] = 16, [WIDTH_32] = 32, [WIDTH_64] = 64};
    const struct annotation *const annotation = state;
    const struct annotate_choice *const choice = annotation->viewing->options;
    const struct listing_plan plan = {
        .run = annotation->viewing->input->run,
        .spots = annotation->spots,
        .sources = choice->no_source ? nullptr : annotation->sources,
        .bits = bits[choice->width],
        .syntax = choice->syntax,
    };
    g_autoptr(GPtrArray) functions = spots_find_functions(plan.spots, error);
    g_autoptr(GPtrArray) listings = g_ptr_array_new_with_free_func((GDestroyNotify)listing_free);

    if (!functions || !add_listings(listings, &plan, functions, error))
        return false;
    write_listings(listings, choice->json, annotation->viewing->output);
    return true;
}

static void free_annotation(void *state)
{
    struct annotation *const annotation = state;

    spots_free(annotation->spots);
    sources_free(annotation->sources);
    g_free(annotation);
}

/* perf takes the function as an operand. A recording that is missing must still be named as one. */
static bool is_function(const char *word)
{
    return !g_str_equal(word, "-") && !strchr(word, '/') && !strstr(word, ".data") &&
           !input_may_be(word);
}

static int run_annotate(void *values, const struct operands *operands, GError **error)
{
    static const struct view view = {begin, finish, free_annotation};
    struct annotate_choice *const choice = values;
    const guint count = g_strv_length(operands->words);
    g_autofree char **words = g_memdup2(operands->words, (count + 1) * sizeof *words);

    if (!choice->symbol && count != 0 &&
        (count + (choice->view.input.path != nullptr) > 1 || is_function(words[count - 1])))
        choice->symbol = g_steal_pointer(&words[count - 1]);
    return view_run(&view, &choice->view, choice, &(struct operands){words, operands->rest}, error);
}

const struct command annotate_command = {
    .name = "annotate",
    .summary = "show a function's source and instructions, with their samples",
    .usage = "[FILE] [[-s] SYMBOL]",
    .description =
        "Beside each instruction stand its share of the function and its samples, for "
        "each event. IBS samples add what the instruction did: its cache and TLB misses, "
        "their latency, and how a branch went.",
    .groups =
        (const struct option_group[]){
            {"Listing", annotate_options, 0},
            VIEW_GROUPS(struct annotate_choice),
            TERMINAL_GROUP(struct annotate_choice),
            {},
        },
    .size = sizeof(struct annotate_choice),
    .run = run_annotate,
};
