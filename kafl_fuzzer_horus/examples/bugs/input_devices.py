"""Re-opened bugs in the ioctls of input devices."""

from kafl_fuzzer_horus.examples.bugs.entry import instead, reopened, skip
from kafl_fuzzer_horus.examples.seeds import input_devices as calls

_UINPUT = "drivers/input/misc/uinput.c"
_SET_AXES_MAP = 0x31


@reopened(
    "input",
    "CVE-2021-3612",
    "Input: joydev - prevent potential read overflow in ioctl",
    instead(
        "drivers/input/joydev.c",
        "joydev_handle_JSIOCSAXMAP",
        "for (i = 0; i < len &&",
        "for (i = 0; i < joydev->nabs; i++)"
        " if (abspam[i] > ABS_MAX) { retval = -EINVAL; goto out; }",
    ),
)
def joydev_short_map() -> bytes:
    """A joystick with two axes gets a map of one."""
    remap = calls.ioctl(calls.JOYSTICK, calls.WRITE, "j", _SET_AXES_MAP, bytes(1))
    return calls.joystick() + calls.create() + remap


@reopened(
    "input",
    "CVE-2024-45008",
    "Input: MT - limit max slots",
    skip("drivers/input/input-mt.c", "input_mt_init_slots", "if (num_slots > 1024)"),
    # A later fix, which refuses the same devices earlier
    skip(_UINPUT, "uinput_validate_absinfo", "if (code == ABS_MT_SLOT"),
)
def uinput_many_slots() -> bytes:
    """A touchscreen has more slots than one allocation can hold."""
    return calls.axis(calls.SLOT, 1 << 20) + calls.create()


@reopened(
    "input",
    "daf6cd0c1829",
    "Input: uinput - sanity check on ff_effects_max and EV_FF",
    skip(_UINPUT, "uinput_create_device", "if (test_bit(EV_FF, dev->evbit) &&"),
)
def uinput_no_effects() -> bytes:
    """A device claims force feedback, has no room for effects, and is asked how many."""
    return calls.enable(calls.FORCE_FEEDBACK) + calls.create(effects=0) + calls.count_effects()
