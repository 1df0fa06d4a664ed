# SPDX-License-Identifier: GPL-2.0 OR MIT
# Given to Kbuild through MAKEFILES, this adds the target horusconfig. It runs kconfig_dump.c with
# the variables that Kconfig files read.

ifeq ($(obj),scripts/kconfig)
horusconfig: scripts/kconfig/conf
	$(HOSTCC) -I$(srctree)/scripts/kconfig -I$(srctree)/scripts/include -o horus-kconfig \
		kconfig_dump.c $(addprefix $(obj)/,$(common-objs))
	./horus-kconfig
endif
