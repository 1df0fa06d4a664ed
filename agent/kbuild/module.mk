# SPDX-License-Identifier: GPL-2.0 OR MIT
# The agent and the harnesses as one module, for a kernel that was built without them.

obj-m += horus.o
horus-y := kafl-agent-horus.o intel_api.o reports.o traced_code.o $(HORUS_HARNESSES)

ccflags-y += -I$(src)/include
ldflags-y += -T $(src)/module.lds
