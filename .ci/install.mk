# `make install`, `make uninstall` and `make deb`. build/ is laid out as the installed tree is, and
# nothing in it names a prefix, so that tree can be moved.
PREFIX := /usr/local
DESTDIR ?=
DEB_MAINTAINER := The bareperf authors
# The build of newlib has a `make install` of its own.
unexport PREFIX DESTDIR

DEB := $(BUILD)/bareperf_$(VERSION)_amd64.deb
DEB_NEEDS := dpkg-dev=command:dpkg-shlibdeps
TEST_NEEDS += $(DEB_NEEDS) groff-base=command:groff
SLOW_NEEDS += mmdebstrap=command:mmdebstrap

MAN := $(BUILD)/share/man/man1
COMPLETION := $(BUILD)/share/bash-completion/completions/bareperf
PKGCONFIG := $(BUILD)/lib/pkgconfig
PRODUCTS += $(MAN)/bareperf.1 $(COMMANDS:%=$(MAN)/bareperf-%.1) $(COMPLETION) \
	$(PKGCONFIG)/bareperf.pc $(PKGCONFIG)/bareperf-i386.pc

$(MAN)/bareperf.1: $(BAREPERF)
	$(call step,MAN) $< --manual >$@

$(MAN)/bareperf-%.1: $(BAREPERF)
	$(call step,MAN) $< --manual $* >$@

$(COMPLETION): $(BAREPERF)
	$(call step,BASH) $< --completion >$@

$(PKGCONFIG)/bareperf.pc: ARCHITECTURE := x86_64
$(PKGCONFIG)/bareperf-i386.pc: ARCHITECTURE := i386
$(PKGCONFIG)/bareperf.pc $(PKGCONFIG)/bareperf-i386.pc: kernel/library/bareperf.pc.in Makefile
	$(call step,SED) sed 's/@VERSION@/$(VERSION)/; s/@ARCHITECTURE@/$(ARCHITECTURE)/' $< >$@

quoted = '$(subst ','\'',$(1))'
INSTALLED = $(patsubst $(BUILD)/%,%,$(sort $(filter-out $(LIBRARY)/%,$(PRODUCTS)) $(LIBRARY) $(SYSROOT)))

.PHONY: install uninstall deb

install: all
	@.ci/install add $(call quoted,$(DESTDIR)) $(call quoted,$(PREFIX)) $(BUILD) $(INSTALLED)

uninstall:
	@.ci/install remove $(call quoted,$(DESTDIR)) $(call quoted,$(PREFIX)) $(BUILD) $(INSTALLED)

deb:
	@.ci/packages install $(BUILD_NEEDS) $(DEB_NEEDS)
	@$(MAKE) products
	@.ci/make-deb $(call quoted,$(DEB)) $(VERSION) $(call quoted,$(DEB_MAINTAINER)) $(BUILD) $(INSTALLED)
