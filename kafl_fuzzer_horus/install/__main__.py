"""What `make build` runs: builds the VM and the example kernel now rather than at first use."""

import sys

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.install.example_kernel import example_kernel
from kafl_fuzzer_horus.install.portable_vm import portable_vm

try:
    print(f"VM: {portable_vm()}")
    print(f"Example kernel: {example_kernel()}")
except (HorusError, OSError) as error:
    sys.exit(f"error: {error}")
except KeyboardInterrupt:
    sys.exit("interrupted")
