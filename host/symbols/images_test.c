/* Images on a target with no maps. This test's own program is the ELF file. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "host/symbols/images.h"

extern const char __executable_start[];

int main(void);

static uint64_t offset_of_main(void)
{
    return (uintptr_t)main - (uintptr_t)__executable_start;
}

static const char *name_at(struct images *images, uint64_t address, bool linked)
{
    struct image *image = images_at(images, address, linked);

    return place_symbol_name(images_place(images, image, image ? address - image->bias : address));
}

static void a_given_image_serves_where_it_was_linked_only_without_maps(void **state)
{
    struct images *images = images_new(nullptr, nullptr);
    struct object *self = object_open("/proc/self/exe", nullptr);
    const uint64_t address =
        g_array_index(self->segments, struct segment, 0).address + offset_of_main();

    (void)state;
    assert_true(images_offer(images, "/proc/self/exe", nullptr));
    assert_string_equal(name_at(images, address, true), "main");
    assert_string_equal(name_at(images, address, false), "[unknown]");
    object_close(self);
    images_free(images);
}

static void an_image_with_an_address_serves_there(void **state)
{
    struct images *images = images_new(nullptr, nullptr);

    (void)state;
    assert_false(images_offer(images, "/proc/self/exe@high", nullptr));
    assert_true(images_offer(images, "/proc/self/exe@0x70000000", nullptr));
    assert_string_equal(name_at(images, 0x70000000 + offset_of_main(), false), "main");
    assert_string_equal(name_at(images, offset_of_main(), true), "[unknown]");
    images_free(images);
}

static void a_name_that_expands_without_bound_stays_mangled(void **state)
{
    g_autoptr(GString) name = g_string_new("_Z1fI1pI1aS1_E");

    (void)state;
    /* Each further argument is a pair of the one before. */
    for (int last = '2'; last <= 'Y'; last = last == '9' ? 'A' : last + 1)
        g_string_append_printf(name, "S0_IS%c_S%c_E", last, last);
    g_string_append(name, "Evv");

    g_autofree char *small = demangle("_Z1fI1pI1aS1_ES0_IS2_S2_EEvv");
    g_autofree char *huge = demangle(name->str);

    assert_string_equal(small, "f<p<a, a>, p<p<a, a>, p<a, a> > >");
    assert_string_equal(huge, name->str);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_given_image_serves_where_it_was_linked_only_without_maps),
        cmocka_unit_test(an_image_with_an_address_serves_there),
        cmocka_unit_test(a_name_that_expands_without_bound_stays_mangled),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
