# The xHCI debug port. The kernel compiles it with the rest of boards/.
UNIT_SOURCES += boards/usb/controller.c boards/usb/debug_port.c
