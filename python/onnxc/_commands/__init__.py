"""The subcommands that need Python: `python -m onnxc NAME ...` calls `main(words) -> int` in the module NAME.

They may raise Error (exit 1) and UsageError (exit 2).
"""
