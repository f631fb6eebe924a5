UNIT_SOURCES += boards/pc/acpi.c boards/pc/multiboot.c

# `make iso`: an image for a USB stick or a CD, which boots the reference kernel by BIOS or UEFI.
ISO_NEEDS := grub-common=command:grub-mkrescue grub-pc-bin=file:/usr/lib/grub/i386-pc/kernel.img \
	grub-efi-amd64-bin=file:/usr/lib/grub/x86_64-efi/kernel.img xorriso=command:xorriso \
	mtools=command:mformat
SLOW_NEEDS += $(ISO_NEEDS) ovmf=file:/usr/share/ovmf/OVMF.fd
ISO := $(BUILD)/bareperf.iso
# The kernel's command line, and any programs to carry besides the built-in ones.
ISO_OPTIONS := probe shell load link=com1
ISO_PROGRAMS :=

.PHONY: iso
iso:
	@.ci/packages install $(BUILD_NEEDS) $(ISO_NEEDS)
	@$(MAKE) products
	@boards/pc/make-iso $(ISO) '$(ISO_OPTIONS)' $(LIBDIR)/kernel.boot $(LIBDIR)/workloads/* \
		$(ISO_PROGRAMS)
	@echo "Wrote $(ISO). Its console is COM1, at 115,200 baud."
