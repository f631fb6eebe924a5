# `make lint` checks everything, `make lint ONLY=host/link` the files under a path.
# `make format` takes ONLY too.
CLANG_FORMAT := clang-format-$(LLVM)
CLANG_TIDY := clang-tidy-$(LLVM)
# Debian 12's cppcheck passes over a file in C23 without a word, so this one is conda-forge's.
CPPCHECK_FOLDER := $(BUILD)/tools/cppcheck
CPPCHECK := $(CPPCHECK_FOLDER)/bin/cppcheck
LINT_NEEDS := $(CLANG_FORMAT)=command:$(CLANG_FORMAT) $(CLANG_TIDY)=command:$(CLANG_TIDY) \
	black=file:/usr/bin/black flake8=file:/usr/bin/flake8 \
	mypy=file:/usr/bin/mypy shellcheck=command:shellcheck shfmt=command:shfmt

# For other targets ONLY need not be a path.
LINT_ROOTS := $(wildcard $(or $(ONLY),.ci boards hal host kernel linker qemu-tests))
NEEDS_ROOTS = $(if $(LINT_ROOTS),,$(error there is no file or folder $(ONLY)))
LINT_C := $(call sources,$(LINT_ROOTS),*.c)
LINT_HEADERS := $(call sources,$(LINT_ROOTS),*.h)
LINT_PYTHON := $(call sources,$(LINT_ROOTS),*.py)
LINT_PAGE := $(call sources,$(LINT_ROOTS),*.js)
LINT_SHELL = $(shell shfmt -f $(LINT_ROOTS))
CHECKED_C := $(filter-out %_test.c %_fake.c qemu-tests/%,$(LINT_C))
TYPED_PYTHON := $(filter qemu-tests/bench/%,$(LINT_PYTHON))
BLACK := $(PYTHON) -m black -q -l 100

# A build.mk sets TIDY_CFLAGS for its own files, where they are not built for the host.
TIDY_CFLAGS = $(HOST_CFLAGS)

$(BUILD)/tidy/%.ok: % .clang-tidy
	$(call step,TIDY) $(CLANG_TIDY) --quiet $< -- \
		$(if $(filter %_test.c %_fake.c,$<),$(UNIT_CFLAGS),$(TIDY_CFLAGS)) >$@.log 2>&1 || \
		{ cat $@.log; exit 1; }
	@touch $@

.PHONY: lint lint-format lint-tidy lint-cppcheck lint-scripts lint-layers format

lint:
	$(NEEDS_ROOTS)
	@.ci/packages install $(BUILD_NEEDS) $(TEST_NEEDS) $(LINT_NEEDS)
	@$(MAKE) products
	@$(MAKE) lint-format lint-tidy lint-cppcheck lint-scripts \
		$(if $(LINT_PAGE),lint-page) $(if $(ONLY),,lint-layers)

lint-format:
	$(if $(LINT_C)$(LINT_HEADERS),@$(CLANG_FORMAT) --dry-run -Werror $(LINT_C) $(LINT_HEADERS))

lint-tidy: $(LINT_C:%=$(BUILD)/tidy/%.ok)

$(CPPCHECK_FOLDER)/bin/cppcheck:
	$(call step,FETCH) rm -rf $(CPPCHECK_FOLDER); \
		micromamba create -q -y -p ./$(CPPCHECK_FOLDER) -c conda-forge cppcheck=2.20

lint-cppcheck: $(CPPCHECK)
	$(if $(CHECKED_C),@$(CPPCHECK) --quiet --error-exitcode=1 --std=c23 --inline-suppr -I. \
		--enable=warning$(comma)performance$(comma)portability -D__x86_64__ -D__GNUC__ \
		-DBAREPERF_VERSION='""' --library=gtk --library=posix --library=gnu $(CHECKED_C))

lint-scripts:
	$(if $(LINT_PYTHON),@$(BLACK) --check --diff $(LINT_PYTHON))
	$(if $(LINT_PYTHON),@$(PYTHON) -m flake8 --max-line-length 100 --extend-ignore E203 $(LINT_PYTHON))
	$(if $(TYPED_PYTHON),@MYPYPATH=qemu-tests $(PYTHON) -m mypy --disallow-untyped-defs \
		--ignore-missing-imports --no-error-summary --cache-dir $(BUILD)/mypy $(TYPED_PYTHON))
	$(if $(LINT_SHELL),@shfmt -i 4 -d $(LINT_SHELL) && shellcheck $(LINT_SHELL))

lint-layers:
	@.ci/layers

format: $(if $(LINT_PAGE),format-page)
	$(NEEDS_ROOTS)
	$(if $(LINT_C)$(LINT_HEADERS),@$(CLANG_FORMAT) -i $(LINT_C) $(LINT_HEADERS))
	$(if $(LINT_PYTHON),@$(BLACK) $(LINT_PYTHON))
	$(if $(LINT_SHELL),@shfmt -i 4 -w $(LINT_SHELL))

comma := ,
