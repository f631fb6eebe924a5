# The reference kernel, the sysroot that its programs are built against, and those programs.
NEWLIB_ARCHIVES := /usr/src/newlib/newlib-*.tar.xz
BUILD_NEEDS += newlib-source=file:$(NEWLIB_ARCHIVES) xz-utils=command:xz binutils=command:objcopy

# The kernel. Its stacks need no more alignment than a word, as it uses no SSE.
KERNEL_CFLAGS := $(FREESTANDING_CFLAGS) -fno-pie -mcmodel=kernel -fasynchronous-unwind-tables \
	-fno-tree-loop-distribute-patterns -mpreferred-stack-boundary=3
KERNEL_SOURCES := $(wildcard boards/pc/*.S kernel/os/*.S) \
	$(filter-out kernel/os/libc/% kernel/os/shell/%,$(call product_sources,boards kernel/agent kernel/os))
KERNEL_OBJECTS := $(patsubst %,$(BUILD)/obj/kernel/%.o,$(basename $(KERNEL_SOURCES)) core-and-hal)
# Debug information names files from the root, so that a build id does not depend on the checkout.
SAME_ANYWHERE := -ffile-prefix-map='$(CURDIR)'=.
PRODUCTS += $(LIBDIR)/kernel.elf $(LIBDIR)/kernel.boot
UNIT_SOURCES += boards/memory_map.c kernel/os/elf.c

$(BUILD)/obj/kernel/%.o: %.c
	$(call step,CC) $(CC) $(KERNEL_CFLAGS) $(SAME_ANYWHERE) $(DEPFLAGS) -c $< -o $@

# As one file, as in the library, so that the path of an NMI is inlined across them.
$(BUILD)/obj/kernel/core-and-hal.o: $(CORE_SOURCES) $(HAL_SOURCES)
	$(call step,CC) $(CC) $(KERNEL_CFLAGS) $(SAME_ANYWHERE) $(DEPFLAGS) \
		$(addprefix -include ,$(CORE_SOURCES) $(HAL_SOURCES)) -xc -c /dev/null -o $@

$(BUILD)/obj/kernel/%.o: %.S
	$(call step,AS) $(CC) -g -I. $(SAME_ANYWHERE) $(DEPFLAGS) -c $< -o $@

$(BUILD)/obj/kernel/kernel.ld: linker/kernel.ld boards/layout.h
	$(call step,CPP) $(CC) -E -P -x assembler-with-cpp -I. $< -o $@

link_kernel = $(call step,LINK) ld -z max-page-size=4096 -z noexecstack --build-id --eh-frame-hdr \
	-T $^ -o $@

$(LIBDIR)/kernel.elf: $(BUILD)/obj/kernel/kernel.ld $(KERNEL_OBJECTS)
	$(link_kernel)

# Multiboot loaders take only ELF32. They go by physical addresses, which fit.
%/kernel.boot: %/kernel.elf
	$(call step,COPY) objcopy --strip-all -O elf32-i386 $< $@

# The sysroot: newlib, our headers over its own, and our glue.
NEWLIB := $(BUILD)/obj/newlib
SYSROOT := $(LIBDIR)/sysroot
SYSROOT_HEADERS := $(SYSROOT)/usr/include/bareperf.h
SYSROOT_LIBRARY := $(addprefix $(SYSROOT)/usr/lib/,bareperf.specs program.ld crt0.o libbareperf.a)
# What `bareperf cc` runs.
PROGRAM_CC := $(CC) --sysroot=$(SYSROOT) -specs=$(SYSROOT)/usr/lib/bareperf.specs
PROGRAM_CFLAGS := $(COMMON_CFLAGS) -Wno-unused-parameter
GLUE_OBJECTS := $(patsubst %.c,$(BUILD)/obj/program/%.o,$(wildcard kernel/os/libc/*.c))

$(NEWLIB)/built: kernel/os/libc/build-newlib
	$(call step,NEWLIB) $< $(CC) $(lastword $(sort $(wildcard $(NEWLIB_ARCHIVES)))) $(@D) && touch $@

# Programs link with -lpthread and -lrt out of habit, so those exist, and are empty.
$(SYSROOT_HEADERS): $(NEWLIB)/built kernel/counter/event.h $(call sources,kernel/os/libc/include,*.h)
	$(call step,SYSROOT) cp -R $(NEWLIB)/include $(NEWLIB)/lib $(NEWLIB)/COPYING.NEWLIB $(SYSROOT)/usr
	@for name in pthread rt; do ar cr $(SYSROOT)/usr/lib/lib$$name.a; done
	@echo '#include <sys/_getline.h>' >>$(@D)/stdio.h
	@cp --parents kernel/counter/event.h $(@D)
	@cp -R kernel/os/libc/include $(SYSROOT)/usr

$(SYSROOT)/usr/lib/bareperf.specs: kernel/os/libc/bareperf.specs
	$(call step,COPY) cp $< $@

$(SYSROOT)/usr/lib/program.ld: linker/program.ld
	$(call step,COPY) cp $< $@

$(SYSROOT)/usr/lib/crt0.o: kernel/os/libc/crt0.S kernel/os/program_note.h
	$(call step,AS) $(CC) -g -I. $(SAME_ANYWHERE) -c $< -o $@

$(SYSROOT)/usr/lib/libbareperf.a: $(GLUE_OBJECTS)
	$(call step,AR) rm -f $@; ar crs $@ $^

$(BUILD)/obj/program/%.o: %.c $(SYSROOT_HEADERS) $(SYSROOT)/usr/lib/bareperf.specs
	$(call step,CC) $(PROGRAM_CC) $(PROGRAM_CFLAGS) $(SAME_ANYWHERE) $(DEPFLAGS) -c $< -o $@

# The built-in programs.
WORKLOADS := sh $(basename $(notdir $(wildcard qemu-tests/workloads/*.c)))
PRODUCTS += $(WORKLOADS:%=$(LIBDIR)/workloads/%)

$(LIBDIR)/workloads/sh: $(BUILD)/obj/program/kernel/os/shell/sh.o $(SYSROOT_LIBRARY)
	$(call step,LINK) $(PROGRAM_CC) $< -o $@

$(LIBDIR)/workloads/%: $(BUILD)/obj/program/qemu-tests/workloads/%.o $(SYSROOT_LIBRARY)
	$(call step,LINK) $(PROGRAM_CC) $< -o $@

$(BUILD)/tidy/boards/%.ok $(BUILD)/tidy/kernel/os/%.ok: TIDY_CFLAGS = $(FREESTANDING_CFLAGS)
$(BUILD)/tidy/kernel/os/libc/%.ok $(BUILD)/tidy/kernel/os/shell/%.ok \
$(BUILD)/tidy/qemu-tests/workloads/%.ok $(BUILD)/tidy/qemu-tests/kernel-checks/%.ok: \
	TIDY_CFLAGS = $(PROGRAM_CFLAGS) --sysroot=$(SYSROOT) -U__linux__ -Wno-unknown-attributes
