BUILD_NEEDS += linux-libc-dev=header:linux/perf_event.h
# perf judges what is read and written here. It disassembles with objdump.
TEST_NEEDS += linux-perf=command:perf binutils=command:objdump
BENCH_NEEDS += time=file:/usr/bin/time
