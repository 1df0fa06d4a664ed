"""Other systems, each in a folder of its own. Making and entering one takes root."""

import os
import shutil
import subprocess
from pathlib import Path

from kafl_fuzzer_horus.build import debian

CHECKOUT = Path(__file__).parents[2]
USER = "1000:1000"

CONDA_PACKAGES = """
    bash bc binutils bison conda-gcc-specs coreutils diffutils elfutils findutils flex gawk gcc=15
    git glib grep gzip libfdt lz4-c m4 make openssl perl pip pkg-config python
    qemu-shared-resources sed sysroot_linux-64=2.34 tar xz zlib
""".split()  # noqa: SIM905

_CERTIFICATES = "/etc/host-certificates.crt"
_MOUNT = """
    mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && mount --rbind /sys "$0/sys"
"""


class Root:
    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home/user"

    def run(self, script, *, user=USER, mirror=None, succeeds=True):
        """The output of a script. With a `mirror` folder, a server of that is its only network."""
        variables = ["PATH=/usr/bin:/usr/sbin", "LANG=C.UTF-8", f"PIP_CERT={_CERTIFICATES}"]
        variables.append("HOME=/home/user" if user == USER else "HOME=/root")
        unshare, before = ["unshare", "--mount", "--pid", "--kill-child"], _MOUNT
        if mirror:
            unshare.append("--net")
            before += f"""
                ip link set lo up
                python3 -m http.server -b 127.0.0.1 -d {mirror} 8000 >/dev/null 2>&1 &
                until ss -Hltn | grep -q :8000; do sleep 1; done
            """
            variables.append("HORUS_MIRROR=http://127.0.0.1:8000")
        command = [*unshare, "sh", "-ec", f'{before}\nchroot --userspec={user} "$0" "$@"']
        command += [self.folder, "/usr/bin/env", "-i", *variables, "sh", "-ec", f"cd\n{script}"]
        lines = []
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            for line in process.stdout:
                print(line, end="", flush=True)
                lines.append(line)
        assert (process.returncode == 0) == succeeds
        return "".join(lines)

    def add_user(self):
        """An ordinary one, with the host's way to the package registries."""
        for folder in ("dev", "etc", "proc", "root", "sys", "tmp", "home/user"):
            (self.folder / folder).mkdir(parents=True, exist_ok=True)
        (self.folder / "tmp").chmod(0o1777)
        with (self.folder / "etc/passwd").open("a") as users:
            users.write(f"user:x:{USER}::/home/user:/bin/sh\n")
        for file in ("etc/hosts", "etc/resolv.conf"):
            shutil.copy(Path("/", file), self.folder / file)
        shutil.copy("/etc/ssl/certs/ca-certificates.crt", f"{self.folder}{_CERTIFICATES}")

    def copy_checkout(self):
        """To ~/horus, with the changes that are not yet committed."""
        (self.home / "horus").mkdir(exist_ok=True)
        files = "git ls-files -z --cached --others --exclude-standard"
        script = f'{files} | xargs -0 cp -Pp --parents -t "$0/horus"; chown -hR {USER} "$0"'
        subprocess.run(["sh", "-ec", script, self.home], cwd=CHECKOUT, check=True)


def debian_root(folder, release):
    """With no more than it takes to clone Horus and type make."""
    mirror, _ = debian.mirrors()
    command = ["debootstrap", "--variant=minbase", "--include=ca-certificates,git,make,python3"]
    subprocess.run([*command, release, folder, mirror], check=True)
    root = Root(folder)
    root.add_user()
    return root


def conda_root(folder):
    """A system that Horus does not know, with no package manager: conda-forge's packages."""
    command = ["micromamba", "create", "-qy", "-p", folder / "usr", "--relocate-prefix", "/usr"]
    subprocess.run([*command, "-c", "conda-forge", *CONDA_PACKAGES], check=True)
    # conda expects a system beneath it. Its compiler's C library stands in for that.
    links = {"bin": "usr/bin", "lib64": "usr/x86_64-conda-linux-gnu/sysroot/lib64"}
    for link, target in (links | {"usr/bin/sh": "bash", "usr/lib64": "lib"}).items():
        if not os.path.lexists(folder / link):
            (folder / link).symlink_to(target)
    root = Root(folder)
    root.add_user()
    (folder / "etc/os-release").write_text("ID=conda-forge\n")
    return root
