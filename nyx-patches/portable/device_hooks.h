/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the hook lines in QEMU's devices and their back ends call. */
#ifndef NYX_DEVICE_HOOKS_H
#define NYX_DEVICE_HOOKS_H

struct Netdev;

/* Whether the command line has a nyx device. Back ends are opened before it. */
extern bool nyx_enabled;

/* Puts the overlay above a drive. Returns any file name that is left. */
const char *nyx_drive_behind_overlay(const char *file, QDict *options);

/* True if `netdev` would lead out of the VM, and so becomes a dead end. */
bool nyx_netdev_leads_out(const struct Netdev *netdev);
int nyx_add_dead_end(const struct Netdev *netdev, bool is_netdev, Error **errp);
bool nyx_refuses_net_filter(Object *filter, Error **errp);

#endif
