/*
 * The debug port's driver against a model of a controller, which fails the test at any breach of
 * the rules. The model has its own numbers, so that a mistake in xhci.h does not cancel out.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <glib.h>

#include "boards/usb/debug_port.h"
#include "hal/x86/hardware.h"

constexpr uint64_t BUS_ADDRESS = 0x12345f000; /* 64 KiB boundary after the first page */
constexpr uint64_t BAR = 0x6000010000;
constexpr uint32_t ENABLE = 0x80000000;

/* Indices of words. */
enum {
    LEGACY = 0x2000,
    USB2 = LEGACY + 8,
    USB3 = USB2 + 8,
    DBC = USB3 + 0xe0,
    CONTROL = DBC + 8,
    PORT_STATUS = DBC + 10,
    PORTS = (0x80 + 0x400) / 4,
};

enum {
    FUNCTION = 3 << 8 | 5 << 3 | 4,
    RUNNING = 1,
    RUN_CHANGED = 0x10,
    CONNECT_CHANGED = 1 << 17,
    BURST = 15,
    SLOWNESS = 3, /* reads before a change of owner or of the enable bit shows */
};

struct cursor {
    uint64_t address;
    uint32_t cycle;
    bool rung;
};

static struct model {
    uint32_t config[8];
    uint32_t config_address;
    uint32_t registers[0x4000];
    bool intel;
    bool firmware_is_stuck;
    int delay;
    uint32_t wanted_enable;
    struct cursor events;
    struct cursor rings[2];
    unsigned enables;
} model;

static struct debug_port driver;

static void *memory(uint64_t address, size_t size)
{
    assert_int_equal(model.config[1] & 6, 6);
    assert_in_range(address, BUS_ADDRESS, BUS_ADDRESS + sizeof driver - size);
    return (uint8_t *)&driver + (address - BUS_ADDRESS);
}

static uint64_t pair(const uint32_t *words)
{
    return (uint64_t)words[1] << 32 | words[0];
}

void bp_x86_write_port(uint16_t port, uint32_t value)
{
    if (port == 0xcf8) {
        model.config_address = value;
        return;
    }
    assert_int_equal(model.config_address, ENABLE | FUNCTION << 8 | 4);
    model.config[1] = value;
}

uint32_t bp_x86_read_port(uint16_t port)
{
    assert_int_equal(port, 0xcfc);
    if (model.config_address >> 8 != (ENABLE >> 8 | FUNCTION))
        return UINT32_MAX;
    return model.config[(model.config_address & 0xff) / 4];
}

static void assert_string(const uint32_t *info, int index, const char *bytes, size_t size)
{
    assert_int_equal(((const uint8_t *)info)[32 + index], size);
    assert_memory_equal(memory(pair(info + 2 * index), size), bytes, size);
}

static void load_context(void)
{
    const uint32_t *dbc = model.registers + DBC;
    const uint32_t *context = memory(pair(dbc + 12), 192);
    const uint32_t *segment = memory(pair(dbc + 4), 16);

    assert_int_equal(dbc[2], 1);
    assert_int_equal((pair(dbc + 4) | pair(dbc + 12) | pair(segment)) % 64, 0);
    assert_in_range(segment[2], 16, 4096);
    assert_int_equal(pair(dbc + 6), pair(segment));
    assert_int_equal(dbc[14], 0x1d6b0001);
    assert_int_equal(dbc[15], 0x00100010);
    assert_string(context, 0, "\x04\x03\x09\x04", 4);
    assert_string(context, 1, "\x12\003b\0a\0r\0e\0p\0e\0r\0f", 18);
    model.events = (struct cursor){pair(segment), 1};
    for (int i = 0; i < 2; i++) {
        const uint32_t *endpoint = context + 16 * (i + 1);

        assert_int_equal(endpoint[1], (i ? 6 : 2) << 3 | BURST << 8 | 1024 << 16);
        model.rings[i] = (struct cursor){pair(endpoint + 2) & ~15ULL, endpoint[2] & 1};
    }
    model.enables++;
}

uint32_t bp_x86_read_mmio(const volatile uint32_t *address)
{
    uint32_t *const registers = model.registers;
    const ptrdiff_t index = address - registers;

    assert_in_range(index, 0, G_N_ELEMENTS(model.registers) - 1);
    if (index == LEGACY && registers[LEGACY] >> 24 && !model.firmware_is_stuck && --model.delay < 0)
        registers[LEGACY] &= ~(1U << 16);
    if (index == CONTROL && (registers[CONTROL] & ENABLE) != model.wanted_enable &&
        --model.delay < 0) {
        registers[CONTROL] = (registers[CONTROL] & RUN_CHANGED) | BURST << 16 | model.wanted_enable;
        if (model.wanted_enable)
            load_context();
    }
    return registers[index];
}

void bp_x86_write_mmio(volatile uint32_t *address, uint32_t value)
{
    uint32_t *const registers = model.registers;
    const ptrdiff_t index = address - registers;

    if (index >= DBC)
        assert_true(model.firmware_is_stuck || !(registers[LEGACY] & 1 << 16));
    if (index == CONTROL) {
        registers[CONTROL] &= ~(value & RUN_CHANGED);
        model.wanted_enable = value & ENABLE;
        model.delay = SLOWNESS;
    } else if (index == PORT_STATUS) {
        assert_int_equal(value & 2, registers[index] & 2);
        registers[index] &= ~(value & CONNECT_CHANGED);
    } else if (index == DBC + 1) {
        assert_in_range(value >> 8, 0, 1);
        model.rings[value >> 8].rung |= (registers[CONTROL] & (RUNNING | RUN_CHANGED)) == RUNNING;
    } else {
        /* Only the dequeue pointer may move while the controller uses the memory. */
        if (index > DBC && index != DBC + 6 && index != DBC + 7)
            assert_false(registers[CONTROL] & ENABLE);
        *address = value;
    }
}

static void post_event(uint64_t address, uint32_t status, uint32_t control)
{
    const uint32_t *segment = memory(pair(model.registers + DBC + 4), 16);
    const uint32_t trb[] = {(uint32_t)address, address >> 32, status, control | model.events.cycle};

    memcpy(memory(model.events.address, sizeof trb), trb, sizeof trb);
    model.events.address += sizeof trb;
    if (model.events.address == pair(segment) + segment[2] * sizeof trb)
        model.events = (struct cursor){pair(segment), !model.events.cycle};
    assert_int_not_equal(model.events.address, pair(model.registers + DBC + 6));
}

/* Moves up to `size` bytes for the host, if the driver has a transfer ready. Returns how many. */
static size_t transfer(int in, uint8_t *bytes, size_t size, uint32_t failure)
{
    struct cursor *ring = &model.rings[in];
    const uint32_t *trb = memory(ring->address, 16);

    if ((trb[3] & 1) == ring->cycle && (trb[3] >> 10 & 63) == 6) {
        *ring = (struct cursor){pair(trb), ring->cycle ^ (trb[3] >> 1 & 1), ring->rung};
        trb = memory(ring->address, 16);
    }
    if (!ring->rung || (trb[3] & 1) != ring->cycle || size == 0)
        return 0;
    assert_int_equal(trb[3] & ~1U, 1 << 10 | 1 << 5);
    assert_int_equal(pair(trb) >> 16, (pair(trb) + trb[2] - 1) >> 16);
    size = MIN(size, trb[2]);
    if (in) {
        memcpy(memory(pair(trb), size), bytes, size);
    } else {
        assert_int_not_equal(trb[2] % 1024, 0);
        memcpy(bytes, memory(pair(trb), size), size);
    }

    const uint32_t code = size < trb[2] ? 13 : 1;

    post_event(ring->address, (failure ? failure : code) << 24 | (trb[2] - size),
               32 << 10 | (in + 2 * model.intel) << 16);
    ring->address += 16;
    ring->rung = false;
    return size;
}

static void poll_a_while(void)
{
    for (int i = 0; i < 4 * SLOWNESS; i++)
        debug_port_poll(&driver);
}

static void set_cable(bool plugged)
{
    assert_true(model.registers[CONTROL] & ENABLE);
    model.registers[PORT_STATUS] = CONNECT_CHANGED | (plugged ? 3 : 0);
    model.registers[CONTROL] &= ~RUNNING;
    model.registers[CONTROL] |= plugged ? RUNNING : RUN_CHANGED;
    post_event(0, 0, 34 << 10);
}

static void build_controller(bool intel)
{
    model = (struct model){
        .config = {intel ? 0xa36d8086 : 0x149c1022, 0x00100000, 0x0c033010, 0, (uint32_t)BAR | 4,
                   BAR >> 32},
        .registers = {[0] = 0x01100080,
                      [4] = LEGACY << 16,
                      [PORTS] = 0x2a0,
                      [PORTS + 4] = 0x2a0,
                      [PORTS + 8] = 0x203,
                      [LEGACY] = 1 << 16 | 8 << 8 | 1,
                      [LEGACY + 1] = 0xe011,
                      [USB2] = 2 << 24 | 8 << 8 | 2,
                      [USB2 + 2] = 1 << 8 | 1,
                      [USB3] = 3 << 24 | 0xe0 << 8 | 2,
                      [USB3 + 2] = 2 << 8 | 2,
                      [DBC] = 10,
                      /* The last kernel left it on. */
                      [CONTROL] = ENABLE | BURST << 16},
        .intel = intel,
        .delay = SLOWNESS,
    };
}

static bool init_driver(void)
{
    struct xhci_controller controller = {.registers = model.registers};

    assert_true(xhci_find_next(&controller));
    assert_int_equal(controller.physical, BAR);

    const bool found = debug_port_init(&driver, BUS_ADDRESS, &controller);

    assert_false(xhci_find_next(&controller));
    return found;
}

static void plug_in(void)
{
    poll_a_while();
    set_cable(true);
    poll_a_while();
    assert_int_equal(model.registers[PORT_STATUS], 3);
}

/* The target sends back what it gets, and the host dawdles. Every ring wraps many times. */
static void assert_echo_works(void)
{
    static uint8_t sent[200000];
    static uint8_t echoed[sizeof sent];
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t given = 0;
    size_t taken = 0;

    for (size_t i = 0; i < sizeof sent; i++)
        sent[i] = (uint8_t)g_rand_int(random);
    for (int polls = 0; taken < sizeof sent && polls < 10000; polls++) {
        const size_t packet = g_rand_boolean(random) ? 1024 : g_rand_int_range(random, 0, 1024);

        given += transfer(1, sent + given, MIN(packet, sizeof sent - given), 0);
        if (g_rand_int_range(random, 0, 4) == 0)
            taken += transfer(0, echoed + taken, sizeof sent - taken, 0);
        for (uint8_t byte; debug_port_room(&driver) > 0 && debug_port_read(&driver, &byte);)
            debug_port_write(&driver, byte);
        debug_port_poll(&driver);
    }
    assert_int_equal(taken, sizeof sent);
    assert_memory_equal(echoed, sent, sizeof sent);
}

static void bytes_go_both_ways_on_amd_and_intel(void **state)
{
    (void)state;
    for (int intel = 0; intel < 2; intel++) {
        build_controller(intel);
        assert_true(init_driver());
        plug_in();
        assert_echo_works();
        assert_int_equal(model.enables, 1);
    }
}

static void only_intels_unconnected_superspeed_ports_are_reset(void **state)
{
    (void)state;
    for (int intel = 0; intel < 2; intel++) {
        build_controller(intel);
        init_driver();
        poll_a_while();
        assert_int_equal(model.registers[PORTS], 0x2a0);
        assert_int_equal(model.registers[PORTS + 4], intel ? 0x210 : 0x2a0);
        assert_int_equal(model.registers[PORTS + 8], 0x203);
    }
}

static void firmware_that_never_lets_go_loses_its_smis(void **state)
{
    (void)state;
    build_controller(false);
    model.firmware_is_stuck = true;
    assert_true(init_driver());
    assert_int_equal(model.registers[LEGACY + 1], 0);
}

static void a_controller_with_no_debug_port_is_left_to_the_firmware(void **state)
{
    (void)state;
    build_controller(false);
    model.registers[DBC] = 192;
    assert_false(init_driver());
    assert_int_equal(model.registers[LEGACY] >> 16, 1);
    memset(model.registers, 0xff, sizeof model.registers);
    assert_false(init_driver());
}

static void with_no_host_there_is_always_room(void **state)
{
    (void)state;
    build_controller(false);
    init_driver();
    for (int i = 0; i < 3 * DEBUG_PORT_OUTPUT; i++) {
        assert_true(debug_port_room(&driver) > 0);
        debug_port_write(&driver, 'x');
        debug_port_poll(&driver);
    }
    plug_in();
    assert_echo_works();
}

static void it_comes_back_after_unplugging_a_stall_or_a_reset(void **state)
{
    (void)state;
    build_controller(true);
    init_driver();
    for (int mishap = 0; mishap < 3; mishap++) {
        plug_in();
        assert_echo_works();
        debug_port_write(&driver, 'x');
        debug_port_poll(&driver);
        if (mishap == 0)
            set_cable(false);
        else if (mishap == 1)
            assert_int_equal(transfer(0, &(uint8_t){}, 1, 6), 1);
        else
            model.registers[CONTROL] = (model.wanted_enable = 0) | BURST << 16;
    }
    plug_in();
    assert_echo_works();
    assert_int_equal(model.enables, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_go_both_ways_on_amd_and_intel),
        cmocka_unit_test(only_intels_unconnected_superspeed_ports_are_reset),
        cmocka_unit_test(firmware_that_never_lets_go_loses_its_smis),
        cmocka_unit_test(a_controller_with_no_debug_port_is_left_to_the_firmware),
        cmocka_unit_test(with_no_host_there_is_always_room),
        cmocka_unit_test(it_comes_back_after_unplugging_a_stall_or_a_reset),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
