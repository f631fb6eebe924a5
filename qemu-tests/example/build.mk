# The example kernel, with each of its two ports. It sees the library's folder, and no other.
EXAMPLE_CFLAGS = -m32 -O2 -g $(WARNINGS) -ffreestanding -fno-pie -fno-stack-protector \
	-mgeneral-regs-only -fno-omit-frame-pointer -fno-optimize-sibling-calls -I$(LIBRARY)
TEST_PRODUCTS += $(BUILD)/example/console.elf $(BUILD)/example/agent.elf \
	$(BUILD)/example/smallest.elf

EXAMPLE_FILES := $(addprefix qemu-tests/example/,example.ld boot.S kernel.c kernel.h)
link_example = $(call step,LINK) $(CC) $(EXAMPLE_CFLAGS) $(1) -nostdlib -static \
	-Wl,--gc-sections,--build-id=sha1 -T $(filter-out %.h,$^) -o $@

$(BUILD)/example/%.elf: $(EXAMPLE_FILES) qemu-tests/example/port_%.c $(LIBRARY)/i386/libbareperf.a
	$(call link_example)

# The console port again, with the library's C file dropped into the build.
$(BUILD)/example/smallest.elf: $(EXAMPLE_FILES) qemu-tests/example/port_console.c $(LIBRARY)/bareperf.c
	$(call link_example,-DBP_SMALLEST=1)

$(BUILD)/tidy/qemu-tests/example/%.ok: TIDY_CFLAGS = $(EXAMPLE_CFLAGS)

# The reference kernel again, with the x86-64 archive in place of its own build of the library.
TEST_PRODUCTS += $(BUILD)/example/on-archive/kernel.elf $(BUILD)/example/on-archive/kernel.boot

$(BUILD)/example/on-archive/kernel.elf: $(BUILD)/obj/kernel/kernel.ld \
		$(filter-out %/core-and-hal.o $(BUILD)/obj/kernel/kernel/agent/%,$(KERNEL_OBJECTS)) \
		$(LIBRARY)/x86_64/libbareperf.a
	$(link_kernel)
