# The virtual PMU: a QEMU plugin for each port, and the CPU models.
VPMU_APIS := 1 2 7
VPMU_PLUGINS := $(VPMU_APIS:%=$(LIBDIR)/vpmu-api%.so)
VPMU_MODELS := $(patsubst boards/%,$(LIBDIR)/%,$(wildcard boards/cpus/*.cpu))
PRODUCTS += $(VPMU_PLUGINS) $(VPMU_MODELS)

# The linker drops what the plugin does not call, such as the code that launches QEMU.
VPMU_SOURCES := $(filter-out %/port.c,$(call product_sources,host/vpmu)) \
	$(addprefix host/base/,budget.c error.c intern.c socket.c text.c x86.c) \
	$(addprefix hal/x86/,caps.c events.c placement.c) \
	$(addprefix kernel/counter/,buffer.c control.c ring.c)
VPMU_CFLAGS = $(HOST_CFLAGS) -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections \
	-fcf-protection=none -fno-plt -falign-functions=64 -flto

$(BUILD)/obj/plugin/%.o: %.c
	$(call step,CC) $(CC) $(VPMU_CFLAGS) $(DEPFLAGS) -c $< -o $@

$(VPMU_APIS:%=$(BUILD)/obj/plugin/port-api%.o): $(BUILD)/obj/plugin/port-api%.o: host/vpmu/qemu/port.c
	$(call step,CC) $(CC) $(VPMU_CFLAGS) -DPORT_API=$* $(DEPFLAGS) -c $< -o $@

$(VPMU_PLUGINS): $(LIBDIR)/vpmu-api%.so: $(BUILD)/obj/plugin/port-api%.o \
		$(VPMU_SOURCES:%.c=$(BUILD)/obj/plugin/%.o)
	$(call step,LINK) $(CC) $(VPMU_CFLAGS) -flto-partition=one -shared -Wl,--gc-sections $^ $(HOST_LIBS) -o $@

$(LIBDIR)/cpus/%.cpu: boards/cpus/%.cpu
	$(call step,COPY) cp $< $@

$(BUILD)/tidy/host/vpmu/qemu/port.c.ok: TIDY_CFLAGS = $(HOST_CFLAGS) -DPORT_API=2

# The guest that admits a QEMU. It writes to its own code on purpose.
PRODUCTS += $(LIBDIR)/vpmu-selftest.elf

$(BUILD)/obj/plugin/selftest.elf: $(wildcard host/vpmu/selftest/*)
	$(call step,CC) $(CC) -I. -nostdlib -static -no-pie -Wl,-N,-Ttext=0x100000 \
		-Wl,--build-id=none,--no-warn-rwx-segments host/vpmu/selftest/guest.S -o $@

$(LIBDIR)/vpmu-selftest.elf: $(BUILD)/obj/plugin/selftest.elf
	$(call step,COPY) objcopy -O elf32-i386 $< $@

# bareperf under QEMU's names; see host/machine/wrap.h.
QEMU_WRAPPERS := $(LIBDIR)/bin/qemu-system-x86_64 $(LIBDIR)/bin/qemu-system-i386
PRODUCTS += $(QEMU_WRAPPERS)

$(QEMU_WRAPPERS): | $(BAREPERF)
	$(call step,LINK) ln -sf ../../../bin/bareperf $@

# The outside judges: Linux with perf, and Cachegrind.
SLOW_NEEDS += linux-perf=command:perf cpio=command:cpio valgrind=command:valgrind \
	debian-archive-keyring=file:/usr/share/keyrings/debian-archive-keyring.gpg
BENCH_NEEDS += valgrind=command:valgrind
