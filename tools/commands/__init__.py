"""One module per command. Each has `run`, whose signature is the command's options."""
