"""What the commands have in common: options, messages and exit codes."""
