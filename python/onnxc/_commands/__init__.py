"""The work of subcommands that needs Python. The native command declares and parses their flags.

Each module has `main(flags) -> int`, which may raise Error (exit 1) and UsageError (exit 2).
"""
