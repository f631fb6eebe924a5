# The xHCI debug port. The kernel compiles it with the rest of boards/.
UNIT_SOURCES += $(call product_sources,boards/usb)
