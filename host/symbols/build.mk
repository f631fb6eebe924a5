# For the tests of host/symbols.
TEST_NEEDS += dwz=command:dwz
