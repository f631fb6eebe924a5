# The HAL. Its pure parts serve the host too; the drivers are tested on a fake register file.
HAL_SOURCES := $(call product_sources,hal)
SHARED_SOURCES += $(addprefix hal/x86/,caps.c events.c placement.c probe_judge.c probe_text.c)
UNIT_SOURCES += $(filter-out hal/x86/guarded.c,$(HAL_SOURCES))

$(BUILD)/tidy/hal/%.ok: TIDY_CFLAGS = $(FREESTANDING_CFLAGS)
