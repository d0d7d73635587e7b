"""Each folder of src/ includes only the folders below it, and the public headers include none."""

import re

from support.paths import ROOT

LAYERS = re.search(r"set\(layers ([a-z ]+)\)", (ROOT / "CMakeLists.txt").read_text())[1].split()
FRONT_ENDS = ["cli", "bindings"]


def includes(folder):
    files = [file for file in sorted(folder.rglob("*")) if file.suffix in (".h", ".cpp", ".inc")]
    pattern = re.compile(r'^#include "(.+)"', re.MULTILINE)
    return [(file, header) for file in files for header in pattern.findall(file.read_text(encoding="utf-8"))]


def may_include(layer, header):
    target = header.split("/")[0]
    below = LAYERS if layer in FRONT_ENDS else LAYERS[: LAYERS.index(layer)]
    return target in ("onnxc", layer, *below)


def test_the_rule_itself():
    assert may_include("ir", "support/text.h")
    assert not may_include("support", "ir/graph.h")
    assert not may_include("bindings", "cli/console.h")
    assert not may_include("ir", "../shape/facts.h")


def test_includes_point_downwards():
    for folder in (ROOT / "src").iterdir():
        assert folder.name in LAYERS + FRONT_ENDS, "CMakeLists.txt does not build this folder"
        assert [(file, header) for file, header in includes(folder) if not may_include(folder.name, header)] == []


def test_public_headers_stand_alone():
    found = includes(ROOT / "include")
    assert found
    assert [(file, header) for file, header in found if not header.startswith("onnxc/")] == []
