"""What `make build` runs: builds the VM and the example kernel now rather than at first use."""

import sys

from kafl_fuzzer_horus.build.portable_vm import portable_vm
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.examples.kernel import example_kernel

try:
    print(f"VM: {portable_vm()}")
    print(f"Example kernel: {example_kernel()}")
except (HorusError, OSError) as error:
    sys.exit(f"error: {error}")
except KeyboardInterrupt:
    sys.exit("interrupted")
