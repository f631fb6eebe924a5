# The project's own gate.
SLOW_CHECKS += gate
GATE := $(BAREPERF) check --suite qemu-tests/gate/kernel.suite \
	--baseline qemu-tests/gate/kernel.baseline -j $(shell nproc)

.PHONY: gate baseline

gate: all
	$(GATE)

baseline: all
	$(GATE) --update

# For the tests of the examples in docs/ci.md.
TEST_NEEDS += python3-yaml=file:/usr/lib/python3/dist-packages/yaml git=command:git
