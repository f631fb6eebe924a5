# Whole-system tests (test_*.py) and benchmarks (bench/*.py). Both drive the built command.
TEST_NEEDS += python3-pytest=file:/usr/lib/python3/dist-packages/pytest \
	python3-pytest-xdist=file:/usr/lib/python3/dist-packages/xdist tmux=command:tmux
SLOW_CHECKS += slow-system-test

PYTEST := $(PYTHON) -m pytest -q -n auto -c qemu-tests/pytest.ini --basetemp $(BUILD)/pytest
BENCHMARKS := $(filter-out %/measure.py,$(wildcard qemu-tests/bench/$(ONLY)*.py))

.PHONY: system-test slow-system-test test-newer-qemus benchmarks

# ONLY chooses tests as pytest's -k does, and benchmarks by the start of their name.
system-test: test-products
	$(PYTEST) -m 'not slow' -k '$(ONLY)' qemu-tests

slow-system-test: test-products
	$(PYTEST) -m slow -k '$(ONLY)' qemu-tests

test-newer-qemus:
	@.ci/packages install $(BUILD_NEEDS) $(TEST_NEEDS) $(SLOW_NEEDS)
	@$(MAKE) test-products
	$(PYTEST) -m newer_qemu -k '$(ONLY)' qemu-tests

benchmarks: test-products
	@for bench in $(BENCHMARKS); do PYTHONPATH=qemu-tests $(PYTHON) $$bench || exit; done
