// The subcommands, in the order of `onnxc --help`. ONNXC_COMMAND(x) is defined by x_command() in x_command.cpp.
ONNXC_COMMAND(opt)
ONNXC_COMMAND(verify)
ONNXC_COMMAND(run)
ONNXC_COMMAND(infer)
ONNXC_COMMAND(print)
ONNXC_COMMAND(convert)
ONNXC_COMMAND(rules)
ONNXC_COMMAND(ebm)
