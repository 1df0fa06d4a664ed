# SPDX-License-Identifier: GPL-2.0 OR MIT
# Puts code_map.h into every C file of vmlinux, but for those that run before it is relocated.

horus-unmapped := arch/x86/boot/% drivers/firmware/efi/libstub/%
horus-mapped = $(filter-out $(horus-unmapped),$(filter $@,$(real-obj-y) $(lib-y)))

_c_flags += $(if $(horus-mapped),-DHORUS_SOURCE_NAME='"$(basename $@)"' \
	-include $(srctree)/kernel/horus/agent/code_map.h)
