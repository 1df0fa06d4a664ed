import sys

from kafl_fuzzer_horus.cli.main import main

sys.exit(main())
