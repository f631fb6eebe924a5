# A kernel with no bareperf in it, for the tests of --vm; and two programs at one address for it.
GUEST := $(BUILD)/guest
GUEST_CFLAGS := $(COMMON_CFLAGS) -m32 -ffreestanding -fno-pic -fno-stack-protector \
	-fcf-protection=none -mgeneral-regs-only -fomit-frame-pointer -fno-asynchronous-unwind-tables
GUEST_LINK := $(CC) $(GUEST_CFLAGS) -nostdlib -static -no-pie -Wl,--build-id=none
GUEST_SOURCES := $(addprefix qemu-tests/guest/,boot.S disk.c machine.c scenes.c)
TEST_PRODUCTS += $(addprefix $(GUEST)/,guest.elf rebuilt.elf alpha beta sector.elf)

$(GUEST)/guest.elf $(GUEST)/rebuilt.elf: $(GUEST_SOURCES) $(addprefix qemu-tests/guest/guest.,h ld)
	$(call step,CC) $(GUEST_LINK) $(GUEST_VARIANT) -T qemu-tests/guest/guest.ld $(GUEST_SOURCES) -o $@

# The same source, with every function somewhere else.
$(GUEST)/rebuilt.elf: GUEST_VARIANT := -O1

$(GUEST)/alpha: GUEST_VARIANT := -DNAME=alpha_work -DROUNDS=1000000
$(GUEST)/beta: GUEST_VARIANT := -DNAME=beta_work -DROUNDS=3000000
$(GUEST)/alpha $(GUEST)/beta: qemu-tests/guest/program.c qemu-tests/guest/guest.h
	$(call step,CC) $(GUEST_LINK) $(GUEST_VARIANT) -Wl,-e,start,-Ttext-segment=0x8000000 $< -o $@

$(GUEST)/sector.elf: qemu-tests/guest/sector.S
	$(call step,CC) $(GUEST_LINK) -Wl,-e,start,-Ttext=0x7c00,-n $< -o $@

$(BUILD)/tidy/qemu-tests/guest/%.ok: TIDY_CFLAGS = $(GUEST_CFLAGS) -DNAME=work -DROUNDS=1
$(BUILD)/tidy/qemu-tests/guest/scenes.c.ok: TIDY_CFLAGS = $(GUEST_CFLAGS)

# For the other kernels that --vm is tried on, and for its benchmark.
SLOW_NEEDS += grub-common=command:grub-mkimage grub-pc-bin=file:/usr/lib/grub/i386-pc/boot.img
BENCH_NEEDS += time=file:/usr/bin/time
