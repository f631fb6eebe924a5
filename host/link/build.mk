# The stream links. Their frames are the target's own code.
BUILD_NEEDS += libusb-1.0-0-dev=header:libusb-1.0/libusb.h
HOST_CFLAGS += $(patsubst -I%,-isystem %,$(shell pkg-config --silence-errors --cflags libusb-1.0))
HOST_LIBS += -lusb-1.0
SHARED_SOURCES += kernel/agent/frame.c
PRODUCTS += $(LIBDIR)/70-bareperf.rules

$(LIBDIR)/70-bareperf.rules: host/link/70-bareperf.rules
	$(call step,COPY) cp $< $@
