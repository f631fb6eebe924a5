# The counter core. The host compiles the encoder too, for the virtual PMU.
CORE_SOURCES := $(filter-out %/flat.c,$(call product_sources,kernel/counter))
SHARED_SOURCES += $(addprefix kernel/counter/,buffer.c control.c ring.c)
UNIT_SOURCES += $(CORE_SOURCES) $(call product_sources,kernel/agent)

$(BUILD)/tidy/kernel/counter/%.ok $(BUILD)/tidy/kernel/agent/%.ok: \
	TIDY_CFLAGS = $(FREESTANDING_CFLAGS)

# The ring's ordering: step by step, and with real threads under ThreadSanitizer.
SLOW_UNIT_SOURCES += kernel/counter/interleaving_test.c
SLOW_CHECKS += race-test

$(BUILD)/unit/race_test: $(addprefix kernel/counter/,buffer_test.c buffer.c control.c ring.c) \
		$(wildcard kernel/counter/*.h)
	$(call step,CC) $(CC) $(COMMON_CFLAGS) -fsanitize=thread $(filter %.c,$^) -lcmocka -o $@

# ThreadSanitizer cannot run where address randomisation is as wide as newer kernels make it.
.PHONY: race-test
race-test: $(BUILD)/unit/race_test
	setarch -R $<
