# The HAL. Its pure parts serve the host too; the drivers are tested on a fake register file.
HAL_SOURCES := $(call product_sources,hal)
SHARED_SOURCES += hal/x86/caps.c hal/x86/events.c hal/x86/probe_judge.c hal/x86/probe_text.c
UNIT_SOURCES += $(filter-out hal/x86/guarded.c,$(HAL_SOURCES))

$(BUILD)/tidy/hal/%.ok: TIDY_CFLAGS = $(FREESTANDING_CFLAGS)
