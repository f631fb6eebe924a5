# The example kernel, with each of its two ports. It sees the library's folder, and no other.
EXAMPLE_CFLAGS = -m32 -O2 -g $(WARNINGS) -ffreestanding -fno-pie -fno-stack-protector \
	-mgeneral-regs-only -fno-omit-frame-pointer -fno-optimize-sibling-calls -I$(LIBRARY)
TEST_PRODUCTS += $(BUILD)/example/console.elf $(BUILD)/example/agent.elf

$(BUILD)/example/%.elf: $(addprefix qemu-tests/example/,example.ld boot.S kernel.c kernel.h port_%.c) \
		$(LIBRARY)/i386/libbareperf.a
	$(call step,LINK) $(CC) $(EXAMPLE_CFLAGS) -nostdlib -static -Wl,--gc-sections,--build-id=none \
		-T $(filter-out %.h,$^) -o $@

$(BUILD)/tidy/qemu-tests/example/%.ok: TIDY_CFLAGS = $(EXAMPLE_CFLAGS)
