# The bareperf command. Every C file under host/ is part of it, except QEMU's side of the plugin.
BUILD_NEEDS += libglib2.0-dev=file:/usr/include/glib-2.0/glib.h libelf-dev=header:gelf.h \
	libdw-dev=header:elfutils/libdw.h libiberty-dev=header:libiberty/demangle.h \
	libzydis-dev=header:Zydis/Zydis.h libpfm4-dev=header:perfmon/pfmlib.h \
	libncurses-dev=header:curses.h libjson-c-dev=header:json-c/json.h libzstd-dev=header:zstd.h \
	zlib1g-dev=header:zlib.h qemu-system-x86=command:qemu-system-x86_64

HOST_PACKAGES := glib-2.0 libelf libdw json-c libzstd zlib ncursesw
pkg_config = $(shell pkg-config --silence-errors $(1) $(HOST_PACKAGES))
# host/commands/NAME.c defines NAME_command, and is thereby a command.
COMMANDS := $(basename $(notdir $(call product_sources,host/commands)))
HOST_CFLAGS := $(COMMON_CFLAGS) -D_GNU_SOURCE -DBAREPERF_VERSION='"$(VERSION)"' \
	-D'BAREPERF_COMMANDS=$(patsubst %,COMMAND(%),$(COMMANDS))' \
	$(patsubst -I%,-isystem %,$(filter -I%,$(call pkg_config,--cflags)))
HOST_LIBS := -Wl,--as-needed,--build-id $(call pkg_config,--libs) -liberty -lZydis -lpfm -lm

HOST_SOURCES := $(filter-out host/vpmu/qemu/% host/main.c,$(call product_sources,host))
# SHARED_SOURCES, set by other parts, is target code that is compiled for the host too.
UNIT_SOURCES += $(HOST_SOURCES)
PRODUCTS += $(BAREPERF)

$(BUILD)/obj/host/%.o: %.c
	$(call step,CC) $(CC) $(HOST_CFLAGS) $(DEPFLAGS) -c $< -o $@

$(BUILD)/obj/host/host/main.o: $(wildcard host/commands)

.SECONDEXPANSION:
$(BAREPERF): $$(patsubst %.c,$(BUILD)/obj/host/%.o,host/main.c $(HOST_SOURCES) $$(SHARED_SOURCES))
	$(call step,LINK) $(CC) $^ $(HOST_LIBS) -o $@
