# Each NAME_fuzz.c is a libFuzzer harness, under ASan and UBSan. They share one archive.
CLANG := clang-$(LLVM)
FUZZ_NEEDS := $(CLANG)=command:$(CLANG) \
	libclang-rt-$(LLVM)-dev=file:/usr/lib/llvm-$(LLVM)/lib/clang/*/lib/linux/libclang_rt.fuzzer-x86_64.a
SLOW_NEEDS += $(FUZZ_NEEDS)

FUZZ := $(BUILD)/fuzz
FUZZERS := $(patsubst qemu-tests/fuzz/%_fuzz.c,$(FUZZ)/%,$(wildcard qemu-tests/fuzz/*_fuzz.c))
FUZZ_SOURCES = $(sort $(UNIT_SOURCES)) host/main.c qemu-tests/fuzz/fuzz.c
# Warnings are left to gcc and clang-tidy.
FUZZ_CFLAGS = $(UNIT_CFLAGS) -w -O1 -gline-tables-only $(SANITIZE) -fsanitize=fuzzer-no-link
SECONDS := 600

$(BUILD)/obj/fuzz/host/main.o: FUZZ_CFLAGS += -Dmain=bareperf_main
$(BUILD)/obj/fuzz/host/main.o: $(wildcard host/commands)
$(BUILD)/tidy/qemu-tests/fuzz/%.ok: TIDY_CFLAGS = $(UNIT_CFLAGS)

$(BUILD)/obj/fuzz/%.o: %.c
	$(call step,CLANG) $(CLANG) $(FUZZ_CFLAGS) $(DEPFLAGS) -c $< -o $@

.SECONDEXPANSION:
$(BUILD)/obj/fuzz/all.a: $$(patsubst %.c,$(BUILD)/obj/fuzz/%.o,$$(FUZZ_SOURCES))
	$(call step,AR) rm -f $@; ar crsT $@ $^

$(FUZZERS): $(FUZZ)/%: $(BUILD)/obj/fuzz/qemu-tests/fuzz/%_fuzz.o $(BUILD)/obj/fuzz/all.a
	$(call step,LINK) $(CLANG) $(SANITIZE) -fsanitize=fuzzer $^ $(HOST_LIBS) -lcmocka -o $@

# A harness starts from the files in seeds/NAME, if there are any.
$(FUZZ)/seeds.made: qemu-tests/fuzz/seeds.py $$(PRODUCTS) $$(TEST_PRODUCTS)
	$(call step,SEEDS) PYTHONPATH=qemu-tests $(PYTHON) $< $(FUZZ)/seeds
	@touch $@

.PHONY: fuzz fuzz-test $(FUZZERS:=.long) $(FUZZERS:=.short)

# `make fuzz ONLY=link SECONDS=60` goes on from the inputs that earlier runs have kept.
fuzz:
	@.ci/packages install $(BUILD_NEEDS) $(TEST_NEEDS) $(FUZZ_NEEDS)
	@$(MAKE) -k $(filter $(FUZZ)/$(ONLY)%,$(FUZZERS:=.long))

# The same inputs each time, and about a minute in all.
SLOW_CHECKS += fuzz-test
fuzz-test: $(FUZZERS:=.short)

$(FUZZERS:=.long): %.long: % $(FUZZ)/seeds.made
	@$(PYTHON) qemu-tests/fuzz/run.py $< $(SECONDS)

$(FUZZERS:=.short): %.short: % $(FUZZ)/seeds.made
	@$(PYTHON) qemu-tests/fuzz/run.py $<
