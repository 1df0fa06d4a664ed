"""Re-opened bugs in USB's descriptors."""

from kafl_fuzzer_horus.examples.bugs.entry import instead, reopened, skip
from kafl_fuzzer_horus.examples.seeds import usb

_CONFIG = "drivers/usb/core/config.c"
_VENDOR_INTERFACE = usb.interface(0, 0, 0xFF, 0, 0)


@reopened(
    "usb",
    "CVE-2017-16531",
    "USB: fix out-of-bounds in usb_set_configuration",
    skip(_CONFIG, "usb_parse_configuration", "if (d->bLength < USB_DT_INTERFACE_ASSOCIATION_SIZE)"),
)
def usb_short_association() -> bytes:
    """The last descriptor is an interface association with no fields."""
    association = usb.descriptor(usb.ASSOCIATION, b"")
    return usb.device() + usb.configuration(1, _VENDOR_INTERFACE, association)


@reopened(
    "usb",
    "CVE-2017-17558",
    "USB: core: prevent malicious bNumInterfaces overflow",
    skip(_CONFIG, "usb_parse_configuration", "config->desc.bNumInterfaces = 0;"),
)
def usb_interface_count() -> bytes:
    """A configuration is refused for its size, and freed with the 255 interfaces that it claims."""
    too_short = bytes([5, usb.CONFIGURATION, 9, 0, 255, 1, 0, 0x80, 50])
    return usb.device() + usb.answer(usb.CONFIGURATION, too_short)


@reopened(
    "usb",
    "CVE-2017-16535",
    "USB: core: fix out-of-bounds access bug in usb_get_bos_descriptor()",
    instead(
        _CONFIG,
        "usb_get_bos_descriptor",
        "if (total_len < sizeof(*cap)",
        "if (total_len < cap->bLength) break;",
    ),
)
def usb_bos_count() -> bytes:
    """The device announces one capability more than it has."""
    return usb.device(version=0x210) + usb.capabilities(count=2)


@reopened(
    "usb",
    "CVE-2016-3138",
    "USB: cdc-acm: more sanity checking",
    skip("drivers/usb/class/cdc-acm.c", "acm_probe", "/* we would crash */"),
)
def acm_one_interface() -> bytes:
    """A modem that is known to have two interfaces has one."""
    return usb.device(vendor=0x17EF, product=0x7000) + usb.configuration(1, _VENDOR_INTERFACE)
