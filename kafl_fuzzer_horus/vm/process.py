"""One QEMU process, which never outlives the process that started it."""

import os
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.native import lib
from kafl_fuzzer_horus.text import one_line
from kafl_fuzzer_horus.vm.config import VmConfig, command_line
from kafl_fuzzer_horus.vm.files import VmFiles
from kafl_fuzzer_horus.vm.memory_file import MemoryFile

_STDERR_BYTES = 4096
_EXIT_WAIT_SECONDS = 2


class QemuProcess:
    def __init__(
        self, config: VmConfig, files: VmFiles, worker_id: int, load: bool, workdir: Path | None
    ) -> None:
        """With a `workdir`, the guest's files go to its dump/ folder; else they are lost."""
        self._stderr = MemoryFile("stderr")
        self._folder = tempfile.TemporaryDirectory(prefix=".horus-vm-", dir=workdir)
        folder = Path(self._folder.name)
        files.link_into(folder)
        links = config.linked_files() | ({"dump": workdir.absolute() / "dump"} if workdir else {})
        for name, target in links.items():
            (folder / name).symlink_to(target)
        if load:
            (folder / "snapshot/ready.lock").touch()

        self.socket, theirs = socket.socketpair()
        parent = os.getpid()
        try:
            with theirs:
                self._process = subprocess.Popen(
                    command_line(config, worker_id, theirs.fileno(), load),
                    cwd=folder,
                    stdin=subprocess.DEVNULL,
                    stdout=self._stderr.fd,
                    stderr=self._stderr.fd,
                    pass_fds=[theirs.fileno(), *(file.fd for file in files.named.values())],
                    # Ctrl-C is for the campaign, which then ends its VMs in order.
                    start_new_session=True,
                    preexec_fn=lambda: lib.horus_die_with(parent) or os._exit(1),
                )
        except OSError as error:
            self.socket.close()
            self._folder.cleanup()
            raise HorusError(f"cannot run {config.qemu}: {error.strerror}") from error

    @property
    def pid(self) -> int:
        return self._process.pid

    def forget_names(self) -> None:
        """Once the VM has opened its files, nothing need be left for a kill to strand."""
        self._folder.cleanup()

    def take_warnings(self) -> bytes:
        warnings = self._stderr.tail(_STDERR_BYTES)
        if self._stderr.size > _STDERR_BYTES:
            warnings = warnings.partition(b"\n")[2] or warnings
        self._stderr.clear()
        os.lseek(self._stderr.fd, 0, os.SEEK_SET)
        return warnings

    def cause_of_exit(self) -> str | None:
        """In QEMU's words where it has any. None if it exited with success."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_WAIT_SECONDS)
        self.kill()
        status = self._process.returncode
        if status == 0:
            return None
        lines = self.take_warnings().splitlines()
        words = one_line(b" ".join(line for line in lines if b"warning:" not in line))
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return words[-500:] or ending

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self.socket.close()
        self._folder.cleanup()
