# The core, the agent and the HAL as a library for other kernels: as one C file and its header, and
# compiled from those. So names that are static must differ from file to file.
LIBRARY := $(LIBDIR)/lib
LIBRARY_SOURCES := $(call product_sources,hal kernel/agent kernel/counter)
LIBRARY_ARCHITECTURES := x86_64 i386

# PATTERN:SWITCH. The first that matches a source decides when it is compiled.
LIBRARY_SWITCHES := hal/amd-ibs/%:BP_WITH_IBS hal/x86/walk.c:BP_WITH_CHAINS \
	hal/x86/probe%:BP_WITH_PROBE hal/x86/timer.c:BP_WITH_TIMER \
	kernel/agent/agent.c:BP_WITH_AGENT kernel/agent/%:BP_WITH_STREAM_LINK \
	kernel/counter/marks.c:BP_WITH_MARKS kernel/counter/task.c:BP_WITH_TASKS \
	kernel/counter/tick.c:BP_WITH_TICK kernel/counter/software.c:BP_WITH_SOFTWARE_EVENTS \
	kernel/counter/flat.c:BP_SMALLEST \
	$(patsubst %,kernel/counter/%.c:!BP_SMALLEST, \
		catch_up measurement nmi open period records sample schedule stream throttle)
switch_of = $(firstword $(foreach row,$(LIBRARY_SWITCHES), \
	$(if $(filter $(word 1,$(subst :, ,$(row))),$(1)),$(word 2,$(subst :, ,$(row))))))

# It is C11, because it goes into other people's builds, whose cross-compilers are often old.
LIBRARY_CFLAGS := $(filter-out -I. -O2 -std=%,$(FREESTANDING_CFLAGS)) -std=gnu11 -Os \
	-fno-asynchronous-unwind-tables -ffunction-sections -fdata-sections
# Position independence lets one x86-64 library link in the low or the top 2 GiB, or anywhere else.
LIBRARY_CFLAGS_x86_64 := -m64 -fpie
LIBRARY_CFLAGS_i386 := -m32 -march=i586 -fno-pie

BUILD_NEEDS += mawk=command:awk
TEST_NEEDS += clang=command:clang g++=command:g++
PRODUCTS += $(LIBRARY_ARCHITECTURES:%=$(LIBRARY)/%/libbareperf.a)

$(LIBRARY)/bareperf.c $(LIBRARY)/bareperf.h &: kernel/library/amalgamate.awk $(LIBRARY_SOURCES) \
		$(call sources,hal kernel/agent kernel/counter kernel/library,*.h) kernel/library/build.mk
	$(call step,JOIN) awk -f $< -v folder=$(LIBRARY) kernel/library/bareperf.h \
		$(foreach source,$(LIBRARY_SOURCES),'$(source):$(call switch_of,$(source))')

$(BUILD)/obj/library/%/bareperf.o: $(LIBRARY)/bareperf.c $(LIBRARY)/bareperf.h
	$(call step,CC) $(CC) $(LIBRARY_CFLAGS) $(LIBRARY_CFLAGS_$*) -c $< -o $@

$(LIBRARY)/%/libbareperf.a: $(BUILD)/obj/library/%/bareperf.o
	$(call step,AR) rm -f $@; ar crsD $@ $^

SLOW_CHECKS += footprint
.PHONY: footprint
footprint: $(LIBRARY)/bareperf.c
	@mkdir -p $(BUILD)/obj/footprint
	@$(PYTHON) kernel/library/footprint.py $(LIBRARY) $(BUILD)/obj/footprint \
		$(CC) $(LIBRARY_CFLAGS) $(LIBRARY_CFLAGS_x86_64) -fomit-frame-pointer
