/* Names as gcc, clang and rustc write them, and as the demangler shows them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

#include "host/symbols/fold.h"

static void assert_folds(const char *name, const char *expected)
{
    g_autofree char *folded = fold_function_name(name);

    assert_string_equal(folded, expected);
}

static void parts_and_copies_take_their_functions_name(void **state)
{
    (void)state;
    assert_folds("parse.cold", "parse");
    assert_folds("parse.cold.3", "parse");
    assert_folds("parse.constprop.0.isra.0", "parse");
    assert_folds("parse.part.0.cold", "parse");
    assert_folds("parse.lto_priv.12", "parse");
    assert_folds("parse.llvm.8413390126631270651", "parse");
    assert_folds("parse.llvm.9D1C9369", "parse");
    assert_folds("nested.1", "nested");
    assert_folds("Map::find(int) [clone .isra.0] [clone .cold]", "Map::find(int)");
    assert_folds("Map::find(int) (.llvm.123)", "Map::find(int)");
}

static void rust_hashes_go(void **state)
{
    (void)state;
    assert_folds("core::fmt::write::h3f2a9c0d11b7e654", "core::fmt::write");
    assert_folds("core::fmt::write::h3f2a9c0d11b7e654.llvm.77", "core::fmt::write");
    assert_folds("<alloc[1f0c2a9e77d3b4c1]::Vec<u8>>::push", "<alloc::Vec<u8>>::push");
}

static void other_names_stay(void **state)
{
    static const char *const names[] = {
        "main",    "runtime.main", "pkg.partition", "a.cold_start", "f(int (&) [16])",
        "x::hash", ".cold",        "[unknown]",
    };

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_folds(names[i], names[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_and_copies_take_their_functions_name),
        cmocka_unit_test(rust_hashes_go),
        cmocka_unit_test(other_names_stay),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
