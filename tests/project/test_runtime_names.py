"""What is known about a runtime is data in src/target, and the code asks for it by name."""

import json
import re

from support.paths import ROOT

RUNTIME = re.compile(r"ONNX ?Runtime|(?<!\.)\bORT\b|OpenVINO|OpenCV|\btract\b|TensorRT", re.IGNORECASE)
SOURCES = [file for top in ("src", "include") for file in sorted((ROOT / top).rglob("*.*"))]
DATA = [json.loads(file.read_text()) for file in sorted((ROOT / "src/target/data").rglob("*.json"))]


def runtimes_named(file):
    text = file.read_text(encoding="utf-8")
    if file.parent.name == "cli":  # Help texts and examples show the values of --target.
        text = re.sub(r'"(?:[^"\\\n]|\\.)*"', "", text)
    return RUNTIME.findall(text)


def test_only_the_target_folder_names_a_runtime():
    named = {file.relative_to(ROOT).as_posix() for file in SOURCES if runtimes_named(file)}
    assert any(name.startswith("src/target/") for name in named)
    assert {name for name in named if not name.startswith("src/target/")} == set()


def test_the_code_and_the_files_use_the_same_names():
    code = "".join(file.read_text(encoding="utf-8") for file in SOURCES if file.suffix in (".cpp", ".h"))
    for member, method in (("avoids", "avoids"), ("prefers", "prefers"), ("faults", "has_fault")):
        listed = {name for content in DATA for name in content.get(member, {})}
        assert set(re.findall(rf'\b{method}\("([^"]+)"\)', code)) <= listed
        assert {name for name in listed if f'"{name}"' not in code and not name.startswith("expanded-")} == set()
