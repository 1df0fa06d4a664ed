/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* So that one -I is enough. */
#include "../horus_stub.h"
