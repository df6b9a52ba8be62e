"""The command-line interface. Each subcommand has a module, which is imported only when it runs."""
