# Unit tests: each NAME_test.c is a cmocka program, run under ASan and UBSan. It links against an
# archive of everything that can run on the host, so it takes only the objects that it uses.
# Fakes that several tests share are named NAME_fake.c, and are in the archive too.
TEST_NEEDS += libcmocka-dev=header:cmocka.h

UNIT_FOLDERS := boards hal host kernel
UNIT_TESTS := $(patsubst %.c,$(BUILD)/unit/%,$(call sources,$(UNIT_FOLDERS),*_test.c))
UNIT_SOURCES += $(SHARED_SOURCES) $(call sources,$(UNIT_FOLDERS),*_fake.c)
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
UNIT_CFLAGS = $(HOST_CFLAGS) -DBP_FAKE_HARDWARE

$(BUILD)/obj/unit/%.o: %.c
	$(call step,CC) $(CC) $(UNIT_CFLAGS) -O1 $(SANITIZE) $(DEPFLAGS) -c $< -o $@

$(BUILD)/obj/unit/all.a: $(patsubst %.c,$(BUILD)/obj/unit/%.o,$(sort $(UNIT_SOURCES)))
	$(call step,AR) rm -f $@; ar crsT $@ $^

$(UNIT_TESTS): $(BUILD)/unit/%: $(BUILD)/obj/unit/%.o $(BUILD)/obj/unit/all.a
	$(call step,LINK) $(CC) $(SANITIZE) $^ $(HOST_LIBS) -lcmocka -o $@

# `make unit-test ONLY=ring` runs those with that text in their path. A build.mk may leave a long
# one to `make test-slow` by adding its source to SLOW_UNIT_SOURCES.
SLOW_UNIT_TESTS := $(SLOW_UNIT_SOURCES:%.c=$(BUILD)/unit/%)
SLOW_CHECKS += slow-unit-test
containing = $(foreach word,$(2),$(if $(findstring $(1),$(word)),$(word)))

.PHONY: unit-test slow-unit-test
unit-test: $(if $(ONLY),$(call containing,$(ONLY),$(UNIT_TESTS)), \
	$(filter-out $(SLOW_UNIT_TESTS),$(UNIT_TESTS)))
slow-unit-test: $(SLOW_UNIT_TESTS)
unit-test slow-unit-test:
	@for test in $^; do echo "$$test"; G_SLICE=always-malloc $$test || exit; done
