"""Tests of onnxc.script."""
