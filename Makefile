# Each part has a build.mk beside its source, which adds to the lists below.
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif

VERSION := 0.2.0
BUILD := build
# What the command needs at run time. It finds this folder relative to itself.
LIBDIR := $(BUILD)/lib/bareperf
BAREPERF := $(BUILD)/bin/bareperf

CC := gcc
OLDEST_GCC := 16
# The release of the formatter, the linter and the fuzzers' compiler.
LLVM := 22
PYTHON := /usr/bin/python3
export PYTHONDONTWRITEBYTECODE := 1
WARNINGS := -Wall -Wextra -Wno-missing-field-initializers -Wshadow -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Werror
COMMON_CFLAGS := -std=gnu23 -O2 -g -I. $(WARNINGS)
DEPFLAGS := -MMD -MP
# Code that runs in a kernel: the core, the agent, the HAL, boards and the reference kernel.
FREESTANDING_CFLAGS := $(COMMON_CFLAGS) -ffreestanding -fno-stack-protector -fcf-protection=none \
	-mno-red-zone -mgeneral-regs-only -fno-omit-frame-pointer

# $(call sources,FOLDERS,PATTERN): matching files at any depth, in a stable order.
sources = $(if $(1),$(sort $(shell find $(1) -name '$(2)' 2>/dev/null)))
# The same for C files, less the unit tests and the fakes that they share.
product_sources = $(filter-out %_test.c %_fake.c,$(call sources,$(1),*.c))
# Only a step that runs asks for this, so `sudo make install` needs no GCC 16 in root's PATH.
OLD_GCC := $(shell $(CC) -dumpversion 2>/dev/null | awk -F. '$$1 < $(OLDEST_GCC)')
NEEDS_GCC = $(if $(OLD_GCC),$(error $(CC) is GCC $(OLD_GCC), and the build needs $(OLDEST_GCC) or \
	later (put it first in PATH, or give it as CC=)))
# $(call step,VERB) starts a recipe: makes the folder, and prints one line unless V=1.
step = $(NEEDS_GCC)@mkdir -p $(@D); $(if $(V),set -x,printf '  %-7s %s\n' '$(1)' '$@');

PRODUCTS :=      # files that `make` builds
TEST_PRODUCTS := # files that only tests and benchmarks need
SLOW_CHECKS :=   # targets that CI runs after `make test`
# Debian packages, as PACKAGE=command:NAME, PACKAGE=header:FILE or PACKAGE=file:PATTERN.
BUILD_NEEDS := gcc=command:gcc libc6-dev=header:stdio.h pkg-config=command:pkg-config
TEST_NEEDS :=
SLOW_NEEDS :=
BENCH_NEEDS :=

include $(call sources,boards hal host kernel qemu-tests,build.mk)
include .ci/unit.mk .ci/lint.mk .ci/install.mk

.PHONY: all products test-products demo test test-slow bench clean

all:
	@.ci/packages check $(BUILD_NEEDS)
	@$(MAKE) products

products: $(PRODUCTS)
	@:

test-products: $(PRODUCTS) $(TEST_PRODUCTS)
	@:

demo:
	@.ci/packages install $(BUILD_NEEDS)
	@$(MAKE) products
	$(BAREPERF) record --smp 4 -g -e ibs_op//,ibs_fetch// -o $(BUILD)/demo.data -- forktree
	$(BAREPERF) report --no-children -g none $(BUILD)/demo.data | cat

test:
	@.ci/packages install $(BUILD_NEEDS) $(TEST_NEEDS)
	@$(MAKE) unit-test
	@$(MAKE) system-test

test-slow:
	@.ci/packages install $(BUILD_NEEDS) $(TEST_NEEDS) $(SLOW_NEEDS)
	@for check in $(SLOW_CHECKS); do $(MAKE) $$check || exit; done

bench:
	@.ci/packages install $(BUILD_NEEDS) $(TEST_NEEDS) $(BENCH_NEEDS)
	@$(MAKE) benchmarks

clean:
	rm -rf $(BUILD)

-include $(call sources,$(BUILD)/obj,*.d)
