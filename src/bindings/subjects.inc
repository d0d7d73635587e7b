// The parts of the native module. ONNXC_SUBJECT(x) is bind_x() in x.cpp, typed by python/onnxc/_native/_x.pyi.
ONNXC_SUBJECT(check)
ONNXC_SUBJECT(model)
ONNXC_SUBJECT(optimize)
ONNXC_SUBJECT(infer)
ONNXC_SUBJECT(graph)
ONNXC_SUBJECT(cut)
ONNXC_SUBJECT(convert)
