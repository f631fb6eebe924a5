# The counter core. The host compiles the encoder too, for the virtual PMU.
CORE_SOURCES := $(call product_sources,kernel/counter)
SHARED_SOURCES += kernel/counter/buffer.c kernel/counter/control.c
UNIT_SOURCES += $(CORE_SOURCES) $(call product_sources,kernel/agent)

$(BUILD)/tidy/kernel/counter/%.ok $(BUILD)/tidy/kernel/agent/%.ok: \
	TIDY_CFLAGS = $(FREESTANDING_CFLAGS)
