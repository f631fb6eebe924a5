# The HAL. Its pure parts serve the host too; the drivers are tested on a fake register file.
SHARED_SOURCES += hal/x86/caps.c hal/x86/events.c
