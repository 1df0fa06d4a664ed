/* SPDX-License-Identifier: GPL-2.0 OR MIT */
SECTIONS {
	.data..horus_harnesses 0 : ALIGN(8) {
		__horus_harnesses_start = .;
		KEEP(*(.data..horus_harnesses))
		__horus_harnesses_stop = .;
	}
}
