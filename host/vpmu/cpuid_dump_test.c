/* The three forms of dump. The caches expected are those in the vendors' data sheets. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "host/vpmu/cpuid_dump.h"

static char *model_of(const char *dump)
{
    g_autoptr(GArray) leaves = vpmu_dump_parse(dump);

    return vpmu_dump_to_model(leaves, nullptr);
}

static void all_three_forms_give_one_model_of_the_first_cpu(void **state)
{
    static const char *const dumps[] = {
        "CPU 0:\r\n"
        "   0x00000000 0x00: eax=0x00000001 ebx=0x68747541 ecx=0x444d4163 edx=0x69746e65\r\n"
        "   0x00000001 0x00: eax=0x00100fa0 ebx=0x00060800 ecx=0x00802009 edx=0x178bfbff\r\n"
        "CPU 1:\r\n"
        "   0x00000000 0x00: eax=0x0000000a ebx=0x68747541 ecx=0x444d4163 edx=0x69746e65\r\n"
        "   0x80000000 0x00: eax=0x80000000 ebx=0x00000000 ecx=0x00000000 edx=0x00000000\r\n",

        "------[ CPUID Registers / Logical CPU #0 ]------\n"
        "CPUID 00000000: 00000001-68747541-444D4163-69746E65 [AuthenticAMD]\n"
        "CPUID 00000001: 00100FA0-00060800-00802009-178BFBFF",

        "\xef\xbb\xbf"
        "basic_cpuid[0]=00000001 68747541 444d4163 69746e65\n"
        "basic_cpuid[1]=00100fa0 00060800 00802009 178bfbff\n"
        "basic_cpuid[10]=11111111 11111111 11111111 11111111\n",
    };

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(dumps); i++) {
        g_autofree char *model = model_of(dumps[i]);

        assert_string_equal(model, "[cpu]\ndescription=\n\n[cpuid]\n"
                                   "00000000=00000001 68747541 444d4163 69746e65\n"
                                   "00000001=00100fa0 00060800 00802009 178bfbff\n");
    }
}

static void an_i9_12900k_keeps_its_30_mib_in_a_power_of_two_of_sets(void **state)
{
    g_autofree char *model = model_of("CPUID 00000000: 00000020-756E6547-6C65746E-49656E69\n"
                                      "CPUID 00000004: FC004121-02C0003F-0000003F-00000000\n"
                                      "CPUID 00000004: FC004122-01C0003F-0000003F-00000000\n"
                                      "CPUID 00000004: FC01C143-0240003F-000007FF-00000000\n"
                                      "CPUID 00000004: FC1FC163-02C0003F-00009FFF-00000004\n");

    (void)state;
    assert_string_equal(strstr(model, "[geometry]"),
                        "[geometry]\nl1i.size=32K\nl1i.ways=8\nl1d.size=48K\nl1d.ways=12\n"
                        "l2.size=1280K\nl2.ways=10\nl3.size=30720K\nl3.ways=15\n");
}

static void an_fx_8150_is_read_from_amds_older_leaves(void **state)
{
    g_autofree char *model = model_of("ext_cpuid[0]=80000008 0 0 0\n"
                                      "ext_cpuid[5]=FF20FF18 FF20FF30 10040140 40020140\n"
                                      "ext_cpuid[6]=64000000 64004200 08008140 0040C140\n");

    (void)state;
    assert_string_equal(strstr(model, "[geometry]"),
                        "[geometry]\nl1i.size=64K\nl1i.ways=2\nl1d.size=16K\nl1d.ways=4\n"
                        "l2.size=2048K\nl2.ways=16\nl3.size=8192K\nl3.ways=64\n");
}

static void other_text_is_no_dump(void **state)
{
    g_autoptr(GArray) leaves =
        vpmu_dump_parse("[cpuid]\n00000000=1 2 3 4\nCPUID 0: 1-2-3\nx[1]=1 2 3 4");

    (void)state;
    assert_int_equal(leaves->len, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_three_forms_give_one_model_of_the_first_cpu),
        cmocka_unit_test(an_i9_12900k_keeps_its_30_mib_in_a_power_of_two_of_sets),
        cmocka_unit_test(an_fx_8150_is_read_from_amds_older_leaves),
        cmocka_unit_test(other_text_is_no_dump),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
