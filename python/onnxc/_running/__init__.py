"""Running models on ONNX Runtime and comparing them: the workings of `run`, `verify` and `opt --verify`."""
