"""Re-opened bugs in HID's report descriptors and reports."""

from kafl_fuzzer_horus.examples.bugs.entry import before, instead, reopened, skip
from kafl_fuzzer_horus.examples.seeds import hid
from kafl_fuzzer_horus.examples.seeds.hid import COUNT, INPUT, MAXIMUM, MINIMUM, SIZE, USAGE

_CORE = "drivers/hid/hid-core.c"


@reopened(
    "hid",
    "CVE-2013-2888",
    "HID: validate HID report id size",
    instead(
        _CORE,
        "hid_parser_global",
        "if (parser->global.report_id == 0",
        "if (!parser->global.report_id) return -1;",
    ),
    skip(_CORE, "hid_register_report", "if (id >= HID_MAX_IDS)"),
)
def hid_report_id() -> bytes:
    """A report's id does not fit into a byte, and indexes past the end of the device."""
    return hid.device(hid.application(hid.MOUSE, (hid.REPORT_ID, 1000), (INPUT, hid.VARIABLE)))


@reopened(
    "hid",
    "ec61b4191858",
    "HID: core: fix shift-out-of-bounds in hid_report_raw_event",
    skip(_CORE, "snto32", "if (n > 32)"),
)
def hid_wide_field() -> bytes:
    """A signed field has 40 bits."""
    field = (USAGE, hid.X), (MINIMUM, -1), (MAXIMUM, 1), (SIZE, 40), (COUNT, 1)
    return hid.device(hid.application(hid.MOUSE, *field, (INPUT, hid.VARIABLE)), b"\1" * 5)


@reopened(
    "hid",
    "CVE-2016-7915",
    "HID: core: prevent out-of-bound readings",
    before(
        _CORE,
        "hid_array_value_is_valid",
        "return value >= min",
        "return value >= min && value <= field->logical_maximum;",
    ),
)
def hid_array_value() -> bytes:
    """An array has one usage, and a report selects a later one."""
    field = (hid.PAGE, hid.KEYS), (USAGE, 4), (MAXIMUM, 100), (SIZE, 8), (COUNT, 1)
    return hid.device(hid.application(hid.KEYBOARD, *field, (INPUT, hid.ARRAY)), b"\2")


@reopened(
    "hid",
    "CVE-2014-3184",
    "HID: fix a couple of off-by-ones",
    instead(
        "drivers/hid/hid-cherry.c",
        "ch_report_fixup",
        "if (*rsize >= 18",
        "if (*rsize >= 17 && rdesc[11] == 0x3c && rdesc[12] == 2)"
        " { rdesc[11] = rdesc[16] = 0xff; rdesc[12] = rdesc[17] = 3; }",
    ),
)
def hid_cherry_fixup() -> bytes:
    """A Cherry keyboard's descriptor needs the driver's repair, and is a byte too short for it."""
    return hid.device(bytes(11) + b"\x3c\2" + bytes(4), vendor=0x046A, product=0x0023)
