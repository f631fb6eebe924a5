/* The plugin acts on triggers in their order, so they are added in that of their actions. */
#include "host/outside/triggers.h"

#include <errno.h>
#include <stdio.h>

#include "host/base/error.h"
#include "host/outside/lookup.h"

enum {
    PROGRAM_IMAGE
};

struct planning {
    struct outside_plan *plan;
    struct trigger_words *words;
    const GArray *given;
    GError **error;
};

static bool add(const struct planning *planning, struct trigger_word word,
                struct outside_trigger trigger)
{
    struct outside_plan *plan = planning->plan;

    if (plan->trigger_count == OUTSIDE_TRIGGERS_MAX)
        return refuse(planning->error, "%s %s: at most %d functions and texts can be watched",
                      word.option, word.word, OUTSIDE_TRIGGERS_MAX);
    planning->words->of[plan->trigger_count] = word;
    plan->triggers[plan->trigger_count++] = trigger;
    return true;
}

static bool add_function(const struct planning *planning, enum outside_action action,
                         struct trigger_word word)
{
    g_autoptr(GArray) leads =
        lookup_function(planning->given, word.option, word.word, planning->error);

    for (guint i = 0; leads && i < leads->len; i++) {
        const struct lead lead = g_array_index(leads, struct lead, i);

        if (!add(planning, word, (struct outside_trigger){action, lead.image, lead.own}))
            return false;
    }
    return leads != nullptr;
}

static bool add_text(const struct planning *planning, enum outside_action action,
                     struct trigger_word word)
{
    struct outside_trigger trigger = {action, OUTSIDE_NO_IMAGE};

    if (!*word.word || g_strlcpy(trigger.text, word.word, sizeof trigger.text) > OUTSIDE_TEXT_MAX)
        return refuse(planning->error, "%s needs a text of 1 to %d bytes", word.option,
                      OUTSIDE_TEXT_MAX);
    return add(planning, word, trigger);
}

static bool add_each(const struct planning *planning, enum outside_action action,
                     const char *option, const GPtrArray *words)
{
    for (guint i = 0; words && i < words->len; i++) {
        const struct trigger_word word = {option, words->pdata[i]};

        if (!(g_str_has_suffix(option, "-output") ? add_text : add_function)(planning, action,
                                                                             word))
            return false;
    }
    return true;
}

/* QEMU is killed soon after either function has run, and the counts must be out by then. */
static bool add_program_ends(const struct planning *planning)
{
    return add_function(planning, OUTSIDE_FINISH,
                        (struct trigger_word){"", "kernel.elf:bp_stop"}) &&
           add_function(planning, OUTSIDE_FINISH, (struct trigger_word){"", "kernel.elf:panic"});
}

static bool add_start(const struct planning *planning, const struct outside_options *options)
{
    struct outside_plan *plan = planning->plan;

    plan->start = OUTSIDE_AT_TRIGGER;
    plan->awaits_prompt = options->from_output != nullptr;
    if (options->from_output)
        return add_text(planning, OUTSIDE_FROM,
                        (struct trigger_word){"--from-output", options->from_output});
    if (options->from && !g_str_equal(options->from, OUTSIDE_FROM_RESET))
        return add_function(planning, OUTSIDE_FROM, (struct trigger_word){"--from", options->from});
    if (options->vm || options->from) {
        plan->start = options->from || !plan->has_images ? OUTSIDE_AT_RESET : OUTSIDE_AT_IMAGE;
        return true;
    }

    const struct image *program =
        g_array_index(planning->given, struct given_image, PROGRAM_IMAGE).image;

    return add(planning, (struct trigger_word){"the program's", "entry"},
               (struct outside_trigger){OUTSIDE_FROM, PROGRAM_IMAGE, program->names->entry});
}

/* A line that was saved with CRLF is typed with one line end, and a byte-order mark not at all. */
static bool read_input(struct outside_plan *plan, const char *path, GError **error)
{
    static const uint8_t mark[] = {0xef, 0xbb, 0xbf};
    FILE *file = fopen(path, "re");
    int byte;

    if (!file)
        return refuse(error, "--input %s: %s", path, g_strerror(errno));
    while ((byte = getc(file)) != EOF && plan->input_size < sizeof plan->input) {
        if (byte == '\n' && plan->input_size > 0 && plan->input[plan->input_size - 1] == '\r')
            plan->input_size--;
        plan->input[plan->input_size++] = (uint8_t)byte;
        if (plan->input_size == sizeof mark && memcmp(plan->input, mark, sizeof mark) == 0)
            plan->input_size = 0;
    }

    const int failure = ferror(file) ? errno : 0;

    fclose(file);
    if (failure)
        return refuse(error, "--input %s: %s", path, g_strerror(failure));
    return byte == EOF || refuse(error, "--input %s has more than %zu bytes (pipe it to COMMAND)",
                                 path, sizeof plan->input);
}

bool triggers_plan(struct outside_plan *plan, struct trigger_words *words,
                   const struct outside_options *options, const GArray *given, GError **error)
{
    const struct planning planning = {plan, words, given, error};

    plan->has_images = given->len > 0;
    return add_each(&planning, OUTSIDE_FAIL, "--fail-output", options->fail_output) &&
           (options->vm || add_program_ends(&planning)) &&
           add_each(&planning, OUTSIDE_UNTIL, "--until", options->until) &&
           add_each(&planning, OUTSIDE_UNTIL, "--until-output", options->until_output) &&
           add_start(&planning, options) &&
           add_each(&planning, OUTSIDE_INSIDE, "--inside", options->inside) &&
           add_each(&planning, OUTSIDE_IDLE, "--idle", options->idle) &&
           (!options->input || read_input(plan, options->input, error));
}

int triggers_reached(const struct outside_plan *plan, uint64_t reached, enum outside_action action)
{
    for (uint32_t i = 0; i < plan->trigger_count; i++) {
        if (plan->triggers[i].action == action && (reached >> i & 1))
            return (int)i;
    }
    return -1;
}

int triggers_missed(const struct outside_plan *plan, const struct trigger_words *words,
                    uint64_t reached, enum outside_action action)
{
    for (uint32_t i = 0; i < plan->trigger_count; i++) {
        uint64_t copies = 0;

        for (uint32_t j = 0; j < plan->trigger_count; j++)
            copies |= (uint64_t)(words->of[j].word == words->of[i].word) << j;
        if (plan->triggers[i].action == action && !(reached & copies))
            return (int)i;
    }
    return -1;
}
