"""The `hf-mrc` command: one module a command. Each imports what is slow only when it runs."""
