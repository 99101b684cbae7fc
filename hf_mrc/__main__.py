"""`python -m hf_mrc` is the same as `hf-mrc`."""

from hf_mrc.cli.main import main

raise SystemExit(main())
