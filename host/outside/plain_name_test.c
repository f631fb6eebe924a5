#include "host/outside/plain_name.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <glib.h>

static void arguments_go_and_operators_stay(void **)
{
    static const struct {
        const char *demangled, *by_type, *by_trait;
    } rows[] = {
        {"mm::twice<int>", "mm::twice"},
        {"List<Pair<int, int> >::add", "List::add"},
        {"Log<char>::operator<<", "Log::operator<<"},
        {"Box<int>::operator->", "Box::operator->"},
        {"mm::generic::<fn() -> u8>", "mm::generic"},
        {"<mm::Heap<u8>>::free", "mm::Heap::free"},
        {"<mm::Heap as core::From<u8>>::from", "mm::Heap::from", "core::From::from"},
        {"Pool@mm.heap:part::take", "Pool::take"},
        {"tagged@mm[abi:v2]<int>", "tagged"},
        {"Box<int>::equal[friend]", "Box::equal"},
        {"<[T]>::len", "[T]::len"},
        {"far@plt", "far@plt"},
        {"cut[abi:", "cut"},
        {"<", ""},
        {"a<b", "a"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *by_type = plain_name(rows[i].demangled, PLAIN_TYPE);
        g_autofree char *by_trait = plain_name(rows[i].demangled, PLAIN_TRAIT);

        assert_string_equal(by_type, rows[i].by_type);
        assert_string_equal(by_trait, rows[i].by_trait ? rows[i].by_trait : rows[i].by_type);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_go_and_operators_stay),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
