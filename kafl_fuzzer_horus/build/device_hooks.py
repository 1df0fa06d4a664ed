"""Hook lines that keep QEMU's devices from the host, and let a restore undo all that they do."""

from kafl_fuzzer_horus.build.patching import END, START, Hook, return_if


def _if_enabled(*lines: str) -> str:
    return "\n".join(["    if (nyx_enabled) {", *(f"        {line}" for line in lines), "    }"])


_DISKS = [
    Hook(
        "blockdev.c",
        r"blk = blockdev_init\(filename, .*",
        "    filename = nyx_drive_behind_overlay(filename, bs_opts);",
        "before",
        "drive_new",
    ),
    # Reading a file changes its time of access, which the next worker would see.
    Hook("block/vvfat.c", r"direntry->adate=.*", "        st.st_atime = st.st_mtime;", "before"),
    # Flash memory is restored as RAM is, and never goes back to its image.
    Hook(
        "hw/block/pflash_cfi01.c",
        START,
        _if_enabled("memory_region_set_dirty(&pfl->mem, offset, size);", "return;"),
        function="pflash_update",
    ),
    Hook(
        "hw/block/pflash_cfi01.c",
        r"PFlashCFI01 \*pfl = opaque;",
        _if_enabled(
            "memory_region_rom_device_set_romd(&pfl->mem, !pfl->wcycle && !pfl->cmd);", "return 0;"
        ),
        function="pflash_post_load",
    ),
    Hook(
        "hw/nvme/ctrl.c",
        r"\.unmigratable = 1,",
        "    .fields = (const VMStateField[]) {\n"
        "        VMSTATE_PCI_DEVICE(parent_obj, NvmeCtrl),\n"
        "        VMSTATE_MSIX(parent_obj, NvmeCtrl),\n"
        "        VMSTATE_END_OF_LIST()\n"
        "    },",
    ),
    Hook("hw/nvme/ctrl.c", END, '#include "nyx/nvme_state.c.inc"'),
    # QEMU asserts that it saves only a stopped VM.
    Hook(
        "hw/scsi/scsi-bus.c",
        r"SCSIRequest \*next_req;",
        _if_enabled(
            "QTAILQ_FOREACH(req, &s->requests, next) {", "    fn(req, opaque);", "}", "return;"
        ),
        function="scsi_device_for_each_req_sync",
    ),
]

_NETWORK = [
    Hook(
        "net/net.c",
        START,
        "    if (nyx_netdev_leads_out(netdev)) {\n"
        "        return nyx_add_dead_end(netdev, is_netdev, errp);\n"
        "    }",
        function="net_client_init1",
    ),
    Hook("net/queue.c", START, _if_enabled("return size;"), function="qemu_net_queue_send"),
    Hook(
        "net/queue.c",
        START,
        _if_enabled("return iov_size(iov, iovcnt);"),
        function="qemu_net_queue_send_iov",
    ),
    Hook("net/queue.c", r'#include "net/queue.h"', '#include "qemu/iov.h"'),
    Hook(
        "net/filter.c",
        START,
        return_if("nyx_refuses_net_filter(OBJECT(uc), errp)"),
        function="netfilter_complete",
    ),
    # The supplement copies these registers at once, where QEMU would go byte by byte.
    Hook("hw/net/e1000.c", START, _if_enabled("return false;"), function="e1000_full_mac_needed"),
    Hook("hw/net/e1000.c", END, '#include "nyx/e1000_state.c.inc"'),
    # QEMU's choice, the e1000e, is not built.
    Hook("hw/i386/pc_q35.c", r'm->default_nic = "e1000e";', '    m->default_nic = "e1000";'),
]

_9P = "hw/9pfs/9p.c"
_SHARED_FOLDERS = [
    Hook(
        "fsdev/qemu-fsdev.c",
        r"if \(ro\) \{",
        "    ro |= nyx_enabled;",
        "before",
        "qemu_fsdev_add",
    ),
    # A request is served inside the guest's write that announces it, not by another thread.
    Hook(
        "hw/9pfs/coth.h",
        r"void co_run_in_worker_bh\(.*",
        "#undef v9fs_co_run_in_worker\n"
        "#define v9fs_co_run_in_worker(code_block) do { code_block; } while (0)",
    ),
    # What the guest learns must not depend on earlier runs, or on the host's other work.
    Hook(
        _9P,
        START,
        "    *path = stbuf->st_ino ^ (stbuf->st_dev ^ pdu->s->dev_id) * 0x9e3779b97f4a7c15;\n"
        "    return 0;",
        function="qid_path_suffixmap",
    ),
    Hook(_9P, r"v9stat->atime = .*", "    v9stat->atime = stbuf->st_mtime;"),
    Hook(
        _9P,
        r"v9lstat->st_result_mask = P9_STATS_BASIC;",
        "    v9lstat->st_atime_sec = v9lstat->st_mtime_sec;\n"
        "    v9lstat->st_atime_nsec = v9lstat->st_mtime_nsec;",
    ),
    Hook(
        _9P,
        START,
        "    stbuf->f_blocks = stbuf->f_bfree = stbuf->f_bavail = 0;\n"
        "    stbuf->f_files = stbuf->f_ffree = 0;",
        function="v9fs_fill_statfs",
    ),
    Hook(_9P, END, '#include "nyx/9p_state.c.inc"'),
]

_XHCI, _HID = "hw/usb/hcd-xhci.c", "hw/input/hid.c"
_USB = [
    Hook(_XHCI, START, _if_enabled("return 0;"), function="usb_xhci_post_load"),
    Hook(
        _XHCI,
        r"static XHCIEPContext \*xhci_alloc_epctx\(.*",
        "static void nyx_reuse_kick_timer(XHCIEPContext *ep);",
        "before",
    ),
    Hook(_XHCI, r"epctx->kick_timer = timer_new_ns\(.*", "    nyx_reuse_kick_timer(epctx);"),
    Hook(
        _XHCI,
        r"timer_free\(epctx->kick_timer\);",
        "    timer_del(g_steal_pointer(&epctx->kick_timer));",
        "before",
    ),
    Hook(_XHCI, END, '#include "nyx/xhci_state.c.inc"'),
    # A snapshot points to the timers that are set, so none may be freed.
    Hook(
        _HID,
        r"timer_free\(hs->idle_timer\);",
        "        timer_del(hs->idle_timer);\n        return;",
        "before",
    ),
    *(
        Hook(_HID, first_field, "        VMSTATE_BOOL(idle_pending, HIDState),", "before")
        for first_field in (r"VMSTATE_STRUCT_ARRAY\(ptr\.queue,.*", r"VMSTATE_.*\(kbd\.keycodes,.*")
    ),
]

# OVMF enters SMM in 16-bit code far above 64 KiB. Where a block ends, QEMU would cut its address.
_SMM = Hook(
    "target/i386/tcg/translate.c",
    START,
    "    if (s->base.pc_next - s->cs_base > 0x10000) {\n"
    "        gen_jmp_rel(s, MO_32, diff, tb_num);\n"
    "        return;\n"
    "    }",
    function="gen_jmp_rel_csize",
)

# A restore goes through all possible queues. With one CPU, no device has use for more than these.
_VIRTIO_QUEUES = Hook(
    "include/hw/virtio/virtio.h",
    "#define VIRTIO_QUEUE_MAX 1024",
    "#undef VIRTIO_QUEUE_MAX\n#define VIRTIO_QUEUE_MAX 64",
)

_HOOKS = [_SMM, _VIRTIO_QUEUES, *_DISKS, *_NETWORK, *_SHARED_FOLDERS, *_USB]

DEVICE_HOOKS = [
    *(
        Hook(path, r'#include "qemu/osdep.h"', '#include "nyx/device_hooks.h"')
        for path in sorted({hook.path for hook in _HOOKS if "nyx_" in hook.lines})
    ),
    *_HOOKS,
]
