/*
 * Registers that real CPUs produced, with the decoding that their authors published. Where a
 * published field is stale by its valid bits, it is left out here, as the decoder leaves it out.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "hal/amd-ibs/registers.h"
#include "host/stream/ibs.h"

enum {
    K10 = 0x100f80,
    ZEN2 = 0x830f10,
    ZEN3 = 0xa00f11,
    ZEN4 = 0xa10f11,
    ZEN_CAPS = 0x3ff,
};

static struct ibs_cpu cpu_with(uint32_t signature)
{
    struct run run = {.machine.pmu.signature = signature};

    run.machine.pmu.ibs_capabilities = signature == K10 ? BP_IBS_CAPS_DEFAULT : ZEN_CAPS;
    if (signature == ZEN4)
        run.machine.pmu.ibs_capabilities |= BP_IBS_CAP_ZEN4;
    return ibs_cpu_of(&run);
}

#define FETCH(...) \
    (&(struct sample_record){.parts = BP_MASK_IBS_FETCH, .ibs_count = 4, .ibs = {__VA_ARGS__}})
#define OP(...) \
    (&(struct sample_record){.parts = BP_MASK_IBS_OP, .ibs_count = 8, .ibs = {__VA_ARGS__}})

static void assert_described(uint32_t signature, const struct sample_record *sample,
                             const char *expected)
{
    const struct ibs_cpu cpu = cpu_with(signature);
    g_autofree char *text = ibs_describe(&cpu, sample);

    assert_string_equal(text, expected);
}

static bool has(uint32_t signature, const struct sample_record *sample, enum ibs_field field)
{
    const struct ibs_cpu cpu = cpu_with(signature);
    uint64_t value;

    return ibs_get(&cpu, sample, field, &value);
}

/* Kim Phillips's patch for perf's amd-sample-raw.c, linux-perf-users list, 2021-08-17. */
static void samples_from_before_zen4_decode_as_published(void **state)
{
    (void)state;
    assert_described(
        ZEN2, FETCH(0x02170007ffffffff, 0x56016b2ead40, 0x115cedfd40, 0),
        "ibs_fetch_ctl: 02170007ffffffff MaxCnt 1048560 Cnt 1048560 Lat 7 En 1 Val 1 Comp 1 "
        "IcMiss 0 PhyAddrValid 1 L1TlbPgSz 4KB L1TlbMiss 0 L2TlbMiss 0 RandEn 1 L2Miss 0\n"
        "IbsFetchLinAd: 000056016b2ead40\n"
        "IbsFetchPhysAd: 000000115cedfd40\n"
        "ic_ibs_ext_ctl: 0000000000000000 IbsItlbRefillLat 0");
    assert_described(
        ZEN2, OP(0x9e009e8968, 0x56016b2ea73d, 0xb0002, 2, 0xc60002, 0x7f133c319ce0, 0x270485ce0),
        "ibs_op_ctl: 0000009e009e8968 MaxCnt 10000000 En 1 Val 1 CntCtl 1=uOps CurCnt 158\n"
        "IbsOpRip: 000056016b2ea73d\n"
        "ibs_op_data: 00000000000b0002 CompToRetCtr 2 TagToRetCtr 11 BrnRet 0 RipInvalid 0 "
        "BrnFuse 0 Microcode 0\n"
        "ibs_op_data2: 0000000000000002 CacheHitSt 0=M-state RmtNode 0 DataSrc 2=node cache\n"
        "ibs_op_data3: 0000000000c60002 LdOp 0 StOp 1 DcL1TlbMiss 0 DcL2TlbMiss 0 DcL1TlbHit2M 0 "
        "DcL1TlbHit1G 0 DcL2TlbHit2M 0 DcMiss 0 DcMisAcc 0 DcWcMemAcc 0 DcUcMemAcc 0 DcLockedOp 0 "
        "DcMissNoMabAlloc 0 DcLinAddrValid 1 DcPhyAddrValid 1 DcL2TlbHit1G 0 L2Miss 0 SwPf 0 "
        "OpMemWidth 4 bytes OpDcMissOpenMemReqs 0 TlbRefillLat 0\n"
        "IbsDCLinAd: 00007f133c319ce0\n"
        "IbsDCPhysAd: 0000000270485ce0");
}

/* Ravi Bangoria's patches for the L3-miss filter. They quote no address registers. */
static void zen4_l3_misses_decode_as_published(void **state)
{
    (void)state;
    assert_described(
        ZEN4, OP(0x4500070008, 1, 0x710002, 2, 0x681d1700a1, 2, 3),
        "ibs_op_ctl: 0000004500070008 MaxCnt 128 L3MissOnly 1 En 1 Val 1 CntCtl 0=cycles CurCnt "
        "69\n"
        "IbsOpRip: 0000000000000001\n"
        "ibs_op_data: 0000000000710002 CompToRetCtr 2 TagToRetCtr 113 BrnRet 0 RipInvalid 0 "
        "BrnFuse 0 Microcode 0\n"
        "ibs_op_data2: 0000000000000002 CacheHitSt 0=M-state RmtNode 0 DataSrc 2=near cache\n"
        "ibs_op_data3: 000000681d1700a1 LdOp 1 StOp 0 DcL1TlbMiss 0 DcL2TlbMiss 0 DcL1TlbHit2M 0 "
        "DcL1TlbHit1G 1 DcL2TlbHit2M 0 DcMiss 1 DcMisAcc 0 DcWcMemAcc 0 DcUcMemAcc 0 DcLockedOp 0 "
        "DcMissNoMabAlloc 1 DcLinAddrValid 1 DcPhyAddrValid 1 DcL2TlbHit1G 0 L2Miss 1 SwPf 0 "
        "OpMemWidth 8 bytes OpDcMissOpenMemReqs 7 DcMissLat 104 TlbRefillLat 0\n"
        "IbsDCLinAd: 0000000000000002\n"
        "IbsDCPhysAd: 0000000000000003");
    assert_described(
        ZEN4, FETCH(0x3c1f00c700080008, 1, 2, 0),
        "ibs_fetch_ctl: 3c1f00c700080008 MaxCnt 128 Cnt 128 Lat 199 En 1 Val 1 Comp 1 IcMiss 1 "
        "PhyAddrValid 1 L1TlbPgSz 4KB L1TlbMiss 0 L2TlbMiss 0 RandEn 0 L2Miss 1 L3MissOnly 1 "
        "FetchOcMiss 1 FetchL3Miss 1\n"
        "IbsFetchLinAd: 0000000000000001\n"
        "IbsFetchPhysAd: 0000000000000002\n"
        "ic_ibs_ext_ctl: 0000000000000000 IbsItlbRefillLat 0");
}

/* Linux's perf-amd-ibs manual page. */
static void a_zen4_store_to_dram_decodes_as_published(void **state)
{
    (void)state;
    assert_described(
        ZEN4,
        OP(0x2c30006186a, 0xffffffff8204aea7, 0x10002550001, 0x13, 0x31960092, 0xff110008a5398920,
           0x8a5398920),
        "ibs_op_ctl: 000002c30006186a MaxCnt 100000 L3MissOnly 0 En 1 Val 1 CntCtl 0=cycles "
        "CurCnt 707\n"
        "IbsOpRip: ffffffff8204aea7\n"
        "ibs_op_data: 0000010002550001 CompToRetCtr 1 TagToRetCtr 597 BrnRet 0 RipInvalid 0 "
        "BrnFuse 0 Microcode 1\n"
        "ibs_op_data2: 0000000000000013 RmtNode 1 DataSrc 3=DRAM\n"
        "ibs_op_data3: 0000000031960092 LdOp 0 StOp 1 DcL1TlbMiss 0 DcL2TlbMiss 0 DcL1TlbHit2M 1 "
        "DcL1TlbHit1G 0 DcL2TlbHit2M 0 DcMiss 1 DcMisAcc 0 DcWcMemAcc 0 DcUcMemAcc 0 DcLockedOp 0 "
        "DcMissNoMabAlloc 0 DcLinAddrValid 1 DcPhyAddrValid 1 DcL2TlbHit1G 0 L2Miss 1 SwPf 0 "
        "OpMemWidth 32 bytes OpDcMissOpenMemReqs 12 TlbRefillLat 0\n"
        "IbsDCLinAd: ff110008a5398920\n"
        "IbsDCPhysAd: 00000008a5398920");
}

/* Robert Richter's raw samples, linux-kernel list, 2011-12-23. */
static void stale_fields_of_real_samples_are_absent(void **state)
{
    (void)state;
    assert_false(
        has(K10, FETCH(0x30001186a186a, 0xffffffff8102bd00, 0x13d5d00), IBS_FETCH_PHYSICAL));
    assert_true(has(K10, FETCH(0x170003186a186a, 0x444780, 0x41af26780), IBS_FETCH_PHYSICAL));
    assert_false(has(K10, OP(0x6186a, 1, 0x490047, 0, 0x70300000000), IBS_OP_MISS_LATENCY));
    assert_false(has(K10, OP(0x6186a, 1, 0x490047, 0, 0x70300000000), IBS_OP_ADDRESS));
    assert_false(has(K10, OP(0x6186a, 1, 0x270002, 0, 0x64b00070092), IBS_OP_MISS_LATENCY));
    assert_false(has(K10, OP(0x6186a, 1, 0x270002, 0, 0x64b00070092), IBS_OP_L2_MISS));
}

static void errata_go_by_the_cpu(void **state)
{
    const struct sample_record *joined = OP(0, 0, 0, 2, 0x681d1700a1);
    const struct sample_record *fetch = FETCH(BP_IBS_FETCH_PHYSICAL_VALID | BP_BIT(53));
    const struct ibs_cpu zen3 = cpu_with(ZEN3);
    const struct ibs_cpu zen4 = cpu_with(ZEN4);

    (void)state;
    assert_false(has(ZEN3, joined, IBS_OP_SOURCE));
    assert_false(has(ZEN3, joined, IBS_OP_L2_MISS));
    assert_false(has(ZEN3, fetch, IBS_FETCH_ICACHE_MISS));
    assert_string_equal(ibs_load_source(&zen3, joined), "miss in flight");
    assert_string_equal(ibs_load_source(&zen4, joined), "near cache");
    assert_int_equal(ibs_value(&zen3, fetch, IBS_FETCH_PAGE_SIZE), 16384);
    assert_int_equal(ibs_value(&zen4, fetch, IBS_FETCH_PAGE_SIZE), 2097152);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_from_before_zen4_decode_as_published),
        cmocka_unit_test(zen4_l3_misses_decode_as_published),
        cmocka_unit_test(a_zen4_store_to_dram_decodes_as_published),
        cmocka_unit_test(stale_fields_of_real_samples_are_absent),
        cmocka_unit_test(errata_go_by_the_cpu),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
