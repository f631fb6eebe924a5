/* The option mechanism, on a table with every kind. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "host/cli/options.h"

struct values {
    bool all;
    bool scale;
    GPtrArray *events;
    uint64_t period;
    uint64_t ring;
    double duration;
    GArray *cpus;
    int format;
    unsigned detail;
    uint64_t rate;
};

static const struct option_spec table[] = {
    OPTION("all", 'a', OPTION_SET, struct values, all, nullptr, ""),
    OPTION("no-scale", 0, OPTION_CLEAR, struct values, scale, nullptr, ""),
    OPTION("event", 'e', OPTION_TEXTS, struct values, events, "EVENT", ""),
    OPTION("count", 'c', OPTION_NUMBER, struct values, period, "N", "", .minimum = 1),
    OPTION("ring", 'm', OPTION_SIZE, struct values, ring, "SIZE", "", .maximum = 1 << 30),
    OPTION("duration", 0, OPTION_SECONDS, struct values, duration, "SECONDS", ""),
    OPTION("cpu", 'C', OPTION_NUMBERS, struct values, cpus, "LIST", ""),
    OPTION("format", 0, OPTION_CHOICE, struct values, format, "folded|html", ""),
    OPTION("detailed", 'd', OPTION_LEVEL, struct values, detail, nullptr, ""),
    OPTION("freq", 'F', OPTION_RATE, struct values, rate, "HZ", "", .maximum = 1000),
    OPTION("pages", 0, OPTION_PAGES, struct values, ring, "SIZE", "", .minimum = 4096),
    OPTION_OF_PERF("no-merge", 'N'),
    {},
};
static const struct option_group groups[] = {{"Options", table, 0}, {}};

struct parsed {
    char **argv;
    struct values values;
    struct operands operands;
    GError *error;
};

static struct parsed parse(const char *line, bool word_ends_options)
{
    struct parsed parsed = {.argv = g_strsplit(line, " ", -1), .values.scale = true};

    options_parse(groups, word_ends_options, parsed.argv, &parsed.values, &parsed.operands,
                  &parsed.error);
    return parsed;
}

static void release(struct parsed *parsed)
{
    options_clear(groups, &parsed->values, &parsed->operands);
    g_strfreev(parsed->argv);
    g_clear_error(&parsed->error);
}

static void each_kind_is_stored_as_people_type_it(void **state)
{
    (void)state;
    struct parsed got = parse(
        "stat -ac10k -e x --event=y -m 64K --duration 250ms -C 1,4-6 --format html --no-scale",
        false);

    assert_null(got.error);
    assert_true(got.values.all);
    assert_false(got.values.scale);
    assert_int_equal(got.values.period, 10000);
    assert_int_equal(got.values.ring, 64 * 1024);
    assert_true(got.values.duration == 0.25);
    assert_string_equal(got.values.events->pdata[1], "y");
    assert_int_equal(got.values.cpus->len, 4);
    assert_memory_equal(got.values.cpus->data, ((uint32_t[]){1, 4, 5, 6}), 4 * sizeof(uint32_t));
    assert_int_equal(got.values.format, 1);
    assert_null(got.operands.rest);
    release(&got);
}

static void perfs_spellings_have_their_meaning(void **state)
{
    (void)state;
    static const struct {
        const char *line;
        struct values values;
    } rows[] = {
        {"stat -N -dd --detailed", {.detail = 3}},
        {"stat -F max", {.rate = OPTION_RATE_MAX}},
        {"stat -F 1k", {.rate = 1000}},
        {"stat --pages 128", {.ring = 512 << 10}},
        {"stat --pages 4096", {.ring = 4096}},
        {"stat --pages 128K", {.ring = 128 << 10}},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        struct parsed got = parse(rows[i].line, false);

        assert_null(got.error);
        assert_false(got.values.all);
        assert_int_equal(got.values.detail, rows[i].values.detail);
        assert_int_equal(got.values.rate, rows[i].values.rate);
        assert_int_equal(got.values.ring, rows[i].values.ring);
        release(&got);
    }
}

static void a_programs_own_options_are_left_alone(void **state)
{
    (void)state;
    const char *const lines[] = {"stat -c 5 program -a", "stat -c 5 -- program -a"};

    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        struct parsed got = parse(lines[i], true);

        assert_false(got.values.all);
        assert_string_equal(got.operands.rest[0], "program");
        assert_string_equal(got.operands.rest[1], "-a");
        release(&got);
    }
}

static void options_may_follow_a_file(void **state)
{
    (void)state;
    struct parsed got = parse("report file -a", false);

    assert_true(got.values.all);
    assert_string_equal(got.operands.words[0], "file");
    assert_null(got.operands.words[1]);
    release(&got);
}

static void each_mistake_is_named(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"stat --evnt x", "did you mean --event?"},
        {"stat --no", "did you mean --no-scale or --no-merge?"},
        {"stat --per-core", "stat has no --per-core here (use --per-cpu)"},
        {"stat -aD 5", "stat has no -D here (begin later"},
        {"top -D", "unknown option -D"},
        {"stat --cuont=1", "unknown option --cuont (did you mean --count?)"},
        {"stat --gnu", "unknown option --gnu (see"},
        {"stat --evetn x", "did you mean --event?"},
        {"stat --pages 0", "too small"},
        {"stat -F maximum", "not a whole number"},
        {"stat -c max", "not a whole number"},
        {"stat -az", "unknown option -z"},
        {"stat -e", "--event needs a value"},
        {"stat --all=1", "--all takes no value"},
        {"stat -c 0", "too small"},
        {"stat -c -1", "not a whole number"},
        {"stat -c 18446744073709551616", "too large"},
        {"stat -c 18446744073709552k", "too large"},
        {"stat -m 2G", "too large"},
        {"stat --duration nan", "not a number"},
        {"stat -C 3-1", "runs backwards"},
        {"stat -C 1,,2", "not a number or a range"},
        {"stat -C 0-4000000000", "at most"},
        {"stat --format pdf", "not one of folded|html"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        struct parsed got = parse(rows[i][0], false);

        if (!got.error || !strstr(got.error->message, rows[i][1]))
            fail_msg("%s: %s", rows[i][0], got.error ? got.error->message : "accepted");
        release(&got);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_is_stored_as_people_type_it),
        cmocka_unit_test(perfs_spellings_have_their_meaning),
        cmocka_unit_test(a_programs_own_options_are_left_alone),
        cmocka_unit_test(options_may_follow_a_file),
        cmocka_unit_test(each_mistake_is_named),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
