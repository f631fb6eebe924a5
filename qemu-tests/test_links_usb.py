"""
The USB link with the real libusb, in a Linux guest. Linux's serial gadget on its dummy controller
stands in for a debug port, and QEMU emulates an FTDI adapter. Behind each is a board of its own.
"""

import json
import re
import shutil
import subprocess

import fetched
import pytest
from harness import BAREPERF, LIBDIR
from wiring import Board

pytestmark = pytest.mark.slow

MODULES = ("dummy_hcd", "usb_f_serial", "usb_debug", "xhci-pci", "ftdi_sio")
SCRIPT = """
step() { echo; echo "== $1"; shift; "$@" 2>&1; echo "status $?"; }
await() { for _ in $(seq 300); do ls $1 >/dev/null 2>&1 && break; sleep 0.1; done; }
bound() { await "/sys/bus/usb-serial/drivers/$1/ttyUSB*"; ls /sys/bus/usb-serial/drivers/$1; }
plug() {
    echo dummy_udc.0 >$gadget/UDC
    exec 3<>/dev/ttyGS0
    stty raw -echo <&3
    cat <&3 >&4 &
    cat <&4 >&3 &
    relay=$!
}
unplug() { kill $relay; exec 3>&-; echo >$gadget/UDC; }
record() { bareperf record -e cpu-clock -F 500 "$@"; }
samples() { bareperf info --json $1 2>/dev/null | grep '"samples"' | tail -1 | tr -dc 0-9; }
await_samples() { until [ "0$(samples $1)" -gt $2 ]; do sleep 0.5; done; }
await_note() { until grep -q "$1" /tmp/errors; do sleep 0.1; done; }
record_a_while() {
    record --target usb -o $1 -- steady >/tmp/errors 2>&1 &
    recorder=$!
    await_samples $1 0
}

for module in /modules/*; do
    case $module in *dummy_hcd*) insmod $module is_super_speed=1 ;; *) insmod $module ;; esac
done
mount -t configfs none /sys/kernel/config
gadget=/sys/kernel/config/usb_gadget/debug
mkdir -p $gadget/functions/gser.0 $gadget/configs/c.1 /etc
echo 0x1d6b >$gadget/idVendor
echo 0x0010 >$gadget/idProduct
ln -s $gadget/functions/gser.0 $gadget/configs/c.1
echo user:x:1000:1000::/:/bin/sh >/etc/passwd
exec 4<>/dev/ttyS1
stty raw -echo clocal 115200 <&4

step absent bareperf stat --target usb -a
plug
step before bound xhci_dbc
step forbidden su user -c 'bareperf stat --target usb -a'
step record record --target usb --duration 1 -o /tmp/sent -- /program
step sent bareperf export --format folded /tmp/sent
step after bound xhci_dbc

record_a_while /tmp/replugged
step busy bareperf stat --target usb -a
unplug
await_note unplugged
plug
await_note 'is back'
await_samples /tmp/replugged $(($(samples /tmp/replugged) + 200))
unplug
step lost wait $recorder
step notes cat /tmp/errors
step finally bareperf info --json /tmp/replugged

step ftdi record --target usb:0403:6001 --duration 1 -o /tmp/ftdi -- steady
step ftdi_profile bareperf export --format folded /tmp/ftdi
step ftdi_after bound ftdi_sio
"""


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    """Each step's output and status."""
    folder = tmp_path_factory.mktemp("usb")
    root = folder / "initramfs"
    fetched.add_modules(root / "modules", MODULES)
    shutil.copytree(LIBDIR / "workloads", root / "lib/bareperf/workloads")
    shutil.copy(LIBDIR / "kernel.elf", root / "lib/bareperf")
    shutil.copy(LIBDIR / "workloads/steady", root / "program")
    with Board() as debugged, Board() as adapted:
        command = [
            *"qemu-system-x86_64 -m 512 -nodefaults -no-reboot -display none".split(),
            *("-kernel", next(fetched.linux().glob("boot/vmlinuz-*"))),
            *("-initrd", fetched.initramfs(folder, SCRIPT, BAREPERF)),
            *("-append", "console=ttyS0 loglevel=1 panic=-1"),
            *("-serial", f"file:{folder / 'console'}", "-serial", f"unix:{debugged.uart}"),
            *("-chardev", f"socket,id=ftdi,path={adapted.uart}", "-device", "qemu-xhci"),
            *("-device", "usb-serial,chardev=ftdi"),
        ]
        subprocess.run(command, stdin=subprocess.DEVNULL, timeout=500, check=True)
    console = (folder / "console").read_text(errors="replace")
    found = re.findall(r"^== (\w+)\n(.*?)^status (\d+)$", console, re.M | re.S)
    return {name: (text, int(status)) for name, text, status in found}


def assert_ran_steady(recording_step, folded_step):
    assert recording_step[1] == 0, recording_step[0]
    rows = re.findall(r"^(\S+) (\d+)$", folded_step[0], re.M)
    # This target keeps the host's pace, so the host decides how many samples a second holds.
    in_loop = sum(int(samples) for path, samples in rows if path.endswith("steady_loop"))
    assert in_loop > sum(int(samples) for _, samples in rows) / 2


def test_libusb_finds_takes_loses_and_gives_back_its_devices(steps):
    for name, message in ("absent", "not plugged in"), ("forbidden", "udev"), ("busy", "is busy"):
        assert message in steps[name][0] and steps[name][1] == 2

    assert_ran_steady(steps["record"], steps["sent"])
    assert_ran_steady(steps["ftdi"], steps["ftdi_profile"])
    for name in "before", "after", "ftdi_after":
        assert "ttyUSB" in steps[name][0]

    # The run went on after the first unplugging, and the second ended it with nothing lost.
    kept = json.loads(re.search(r"{.*}", steps["finally"][0], re.S)[0])
    assert kept["samples"] > 200 and kept["lost"] == 0
    assert re.search("unplugged.*is back.*did not come back", steps["notes"][0], re.S)
    assert steps["lost"][1] == 3
