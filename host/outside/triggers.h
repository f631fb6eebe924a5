/* Turns the options that say when to measure into the plugin's triggers, and judges the outcome. */
#ifndef HOST_OUTSIDE_TRIGGERS_H
#define HOST_OUTSIDE_TRIGGERS_H

#include "host/match/matcher.h"
#include "host/outside/options.h"

/* What the user wrote for each trigger of a plan. One word may make several. */
struct trigger_words {
    struct trigger_word {
        const char *option;
        const char *word;
    } of[OUTSIDE_TRIGGERS_MAX];
};

/*
 * Sets the plan's triggers, start and input. For a PROGRAM, `given` starts with it and has the
 * reference kernel next. The words point into `options`.
 */
bool triggers_plan(struct outside_plan *plan, struct trigger_words *words,
                   const struct outside_options *options, const GArray *given, GError **error);

/* The index of a trigger with that action whose word was never reached, or -1. */
int triggers_missed(const struct outside_plan *plan, const struct trigger_words *words,
                    uint64_t reached, enum outside_action action);

/* The index of one that was, or -1. */
int triggers_reached(const struct outside_plan *plan, uint64_t reached, enum outside_action action);

#endif
