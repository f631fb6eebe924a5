/* Names of tasks and of frames, on a made-up program. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "hal/amd-ibs/registers.h"
#include "host/stream/stream.h"

/* Each function has 0x100 bytes. It pushes at 0, has its frame from 4, and has popped at 0xff. */
enum {
    MAIN = 0x1000,
    F = 0x1100,
    G = 0x1200,
    H = 0x1300,
    ENTRY = 0x9000, /* the kernel's, with no map */
};

constexpr uint64_t TAKEN = BP_IBS_DATA_BRANCH | BP_IBS_DATA_TAKEN;

static struct {
    struct run *run;
    struct images *images;
    struct stream *stream;
    GString *path;
} world;

static void note_path(void *context, const struct sample *sample)
{
    (void)context;
    g_string_assign(world.path, sample->comm);
    for (uint32_t i = sample->frame_count; i-- > 0;)
        g_string_append_printf(world.path, ";%s", place_symbol_name(sample->frames[i].place));
}

static void push(struct record record)
{
    stream_push(world.stream, &record);
}

static void name_task(uint32_t pid, enum bp_comm_cause cause, const char *name)
{
    push((struct record){RECORD_COMM, .task = {pid, pid}, .comm = {cause, {name, strlen(name)}}});
}

static void map_from(uint32_t pid, uint64_t start, uint64_t length, const char *path,
                     uint64_t offset)
{
    push((struct record){RECORD_MMAP, .task = {pid, pid},
                         .mmap = {start, length, offset, .path = {path, strlen(path)}}});
}

static void map(uint32_t pid, uint64_t start, uint64_t length, const char *path)
{
    map_from(pid, start, length, path, start);
}

static struct image *image_named(const char *path)
{
    return images_get(world.images, (struct bp_bytes){path, strlen(path)}, (struct bp_bytes){});
}

static int set_up(void **state)
{
    static const char *const names[] = {"main", "f", "g", "h"};
    static const struct hint_range ranges[] = {
        {0, RETURN_IN_WORD0}, {1, RETURN_IN_WORD1}, {4, RETURN_IN_FRAME}, {0xff, RETURN_IN_WORD0}};

    (void)state;
    world.run = run_new();
    world.run->machine.pmu.ibs_capabilities = BP_IBS_CAP_BRANCH_TARGET;
    run_add_event(world.run, "e", &(struct bp_event){});
    world.images = images_new(nullptr, nullptr);
    world.stream =
        stream_new(world.run, world.images, &(struct sink){.sample = note_path, .chains = true});
    world.path = g_string_new(nullptr);

    struct image *image = image_named("a");

    for (unsigned i = 0; i < G_N_ELEMENTS(names); i++) {
        GArray *hints = g_array_new(false, false, sizeof *ranges);

        image_add_symbol(image, &(struct object_symbol){MAIN + 0x100 * i, 0x100, .name = names[i]},
                         g_array_append_vals(hints, ranges, G_N_ELEMENTS(ranges)));
    }
    name_task(1, BP_COMM_EXEC, "one");
    map(1, MAIN, 0x1000, "a");
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    stream_free(world.stream);
    images_free(world.images);
    run_free(world.run);
    g_string_free(world.path, true);
    return 0;
}

static const char *flat(uint32_t pid, uint32_t tid, uint64_t pc)
{
    push((struct record){RECORD_SAMPLE, .task = {pid, tid}, .sample.pc = pc});
    return world.path->str;
}

static const char *chained(uint64_t pc, uint64_t data, uint64_t target,
                           const struct chain_context *contexts, uint32_t count)
{
    push((struct record){RECORD_SAMPLE, .task = {1, 1},
                         .sample = {.parts = BP_MASK_CHAIN | BP_MASK_IBS_OP,
                                    .pc = pc,
                                    .context_count = count,
                                    .contexts = contexts,
                                    .ibs_count = BP_OP_REGISTERS,
                                    .ibs = {[BP_OP_DATA] = data, [BP_OP_BR_TARGET] = target}}});
    return world.path->str;
}

/* Interrupted at `pc`, with the two top words, and one frame that returns into main. */
static struct chain_context at(uint64_t pc, uint64_t word0, uint64_t word1)
{
    static const uint64_t into_main[] = {MAIN + 0x20};

    return (struct chain_context){
        BP_CONTEXT_WORD0 | BP_CONTEXT_WORD1, 1, pc, {word0, word1}, into_main};
}

static const char *skidded(uint64_t pc, uint64_t data, uint64_t target,
                           struct chain_context context)
{
    return chained(pc, data, target, &context, 1);
}

static void a_child_has_its_parents_name_and_maps_until_it_execs(void **state)
{
    (void)state;
    push((struct record){RECORD_FORK, .task = {2, 2}, .parent = {1, 1}});
    assert_string_equal(flat(2, 2, F), "one;f");
    name_task(2, BP_COMM_EXEC, "two");
    assert_string_equal(flat(2, 2, F), "two;[unknown]");
    assert_string_equal(flat(1, 1, F), "one;f");
}

static void a_new_map_hides_just_what_it_covers_from_every_thread_but_no_child(void **state)
{
    (void)state;
    push((struct record){RECORD_FORK, .task = {1, 2}, .parent = {1, 1}});
    push((struct record){RECORD_FORK, .task = {3, 3}, .parent = {1, 1}});
    assert_string_equal(flat(1, 2, F), "one;f");
    map(1, F, 0x100, "other");
    assert_string_equal(flat(1, 2, F), "one;[unknown]");
    assert_string_equal(flat(1, 2, F - 1), "one;main");
    assert_string_equal(flat(1, 2, G), "one;g");
    assert_string_equal(flat(3, 3, F), "one;f");
}

static void give_segment(struct image *image, bool fixed)
{
    const struct segment all = {MAIN, 0x1000, MAIN, 0x1000};

    image->fixed = fixed;
    image->segments = g_array_append_val(g_array_new(false, false, sizeof all), all);
}

static void processes_that_load_one_file_at_different_places_each_get_their_names(void **state)
{
    (void)state;
    give_segment(image_named("a"), false);
    give_segment(image_named("b"), false);
    map_from(2, F, 0x200, "a", MAIN);
    map_from(2, H + 0x100, 0x100, "a", H);
    map(3, MAIN, 0x1000, "b");
    for (int pass = 0; pass < 2; pass++) {
        assert_string_equal(flat(1, 1, F), "one;f");
        assert_string_equal(flat(3, 3, F), "[unknown];[unknown]");
        assert_string_equal(flat(2, 2, F - 1), "[unknown];[unknown]");
        assert_string_equal(flat(2, 2, F), "[unknown];main");
        assert_string_equal(flat(2, 2, H - 1), "[unknown];f");
        assert_string_equal(flat(2, 2, H), "[unknown];[unknown]");
        assert_string_equal(flat(2, 2, H + 0x100), "[unknown];h");
    }
}

static void a_file_that_is_linked_to_its_place_goes_by_the_address(void **state)
{
    (void)state;
    give_segment(image_named("a"), true);
    map_from(2, F, 0x100, "a", MAIN);
    assert_string_equal(flat(1, 1, MAIN), "one;main");
    assert_string_equal(flat(2, 2, F), "[unknown];f");
}

static void a_sink_that_needs_no_names_still_learns_each_image_of_a_chain(void **state)
{
    static const uint64_t returns[] = {0x3001};
    const struct chain_context context = {BP_CONTEXT_WORD0, 1, F, {0x2001}, returns};

    (void)state;
    stream_free(world.stream);
    world.stream =
        stream_new(world.run, world.images,
                   &(struct sink){.sample = note_path, .chains = true, .nameless = true});
    map(1, MAIN, 0x1000, "a");
    map(1, 0x2000, 0x1000, "on the stack");
    map(1, 0x3000, 1, "in a frame");
    map(1, 0x3001, 0x1000, "bystander");
    chained(F, 0, 0, &context, 1);
    assert_true(image_named("a")->used);
    assert_true(image_named("on the stack")->used);
    assert_true(image_named("in a frame")->used);
    assert_false(image_named("bystander")->used);
}

static void a_task_keeps_its_name_after_its_exit_but_not_for_ever(void **state)
{
    (void)state;
    for (uint32_t pid = 2; pid < 5000; pid++) {
        push((struct record){RECORD_FORK, .task = {pid, pid}, .parent = {1, 1}});
        push((struct record){RECORD_EXIT, .task = {pid, pid}});
        assert_string_equal(flat(pid, pid, F), "one;f");
    }
    assert_string_equal(flat(2, 2, F), "[unknown];[unknown]");
}

static void tasks_are_unknown_from_a_lost_record_until_they_are_restated(void **state)
{
    (void)state;
    push((struct record){RECORD_LOSS, .loss.task_records = 1});
    assert_string_equal(flat(1, 1, F), "[unknown];[unknown]");
    name_task(1, BP_COMM_RESTATED, "\033one");
    map(1, MAIN, 0x1000, "a");
    assert_string_equal(flat(1, 1, F), "\\x1bone;f");
}

static void the_caller_is_on_the_stack_in_a_prologue_or_an_epilogue_alone(void **state)
{
    (void)state;
    assert_string_equal(skidded(G, 0, 0, at(G, F + 9, H + 9)), "one;main;f;g");
    assert_string_equal(skidded(G + 1, 0, 0, at(G + 1, H + 9, F + 9)), "one;main;f;g");
    assert_string_equal(skidded(G + 4, 0, 0, at(G + 4, H + 9, H + 9)), "one;main;g");
    assert_string_equal(skidded(G + 0xff, 0, 0, at(G + 0xff, F + 9, H + 9)), "one;main;f;g");
}

static void a_call_that_ends_a_function_belongs_to_it(void **state)
{
    (void)state;
    assert_string_equal(skidded(H, 0, 0, at(H, G, 0)), "one;main;f;h");
}

static void an_exact_sample_keeps_its_callers_whatever_ran_before_the_interrupt(void **state)
{
    const struct chain_context trapped[] = {{BP_CONTEXT_KERNEL, .pc = ENTRY}, at(F + 0x30, 0, 0)};

    (void)state;
    /* f called g; f called itself; f jumped to g; g returned to f; f made a system call. */
    assert_string_equal(skidded(F + 8, 0, 0, at(G, F + 0x40, 0)), "one;main;f");
    assert_string_equal(skidded(F + 8, TAKEN, F, at(F, F + 13, 0)), "one;main;f");
    assert_string_equal(skidded(F + 8, 0, 0, at(G, H + 9, 0)), "one;main;h;f");
    assert_string_equal(skidded(G + 8, 0, 0, at(F + 0x40, 0, 0)), "one;main;f;g");
    assert_string_equal(chained(F + 8, 0, 0, trapped, 2), "one;main;f");
    /* f returned to itself; g returned to f, which then called g again. */
    assert_string_equal(skidded(F + 0xff, TAKEN | BP_IBS_DATA_RETURN, F + 13, at(F + 13, 0, 0)),
                        "one;main;f;f");
    assert_string_equal(skidded(G + 0xff, TAKEN | BP_IBS_DATA_RETURN, F + 13, at(G, F + 40, 0)),
                        "one;main;f;g");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_child_has_its_parents_name_and_maps_until_it_execs),
        TEST(a_new_map_hides_just_what_it_covers_from_every_thread_but_no_child),
        TEST(processes_that_load_one_file_at_different_places_each_get_their_names),
        TEST(a_file_that_is_linked_to_its_place_goes_by_the_address),
        TEST(a_sink_that_needs_no_names_still_learns_each_image_of_a_chain),
        TEST(a_task_keeps_its_name_after_its_exit_but_not_for_ever),
        TEST(tasks_are_unknown_from_a_lost_record_until_they_are_restated),
        TEST(the_caller_is_on_the_stack_in_a_prologue_or_an_epilogue_alone),
        TEST(a_call_that_ends_a_function_belongs_to_it),
        TEST(an_exact_sample_keeps_its_callers_whatever_ran_before_the_interrupt),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
