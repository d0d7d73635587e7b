"""An outside CMake project can find, link and use the installed library."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.models import census, official_objection
from support.paths import EXAMPLES, ROOT
from support.runtime import assert_same_results


def call(*words):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_find_package(tmp_path):
    build = Path(shutil.which("onnxc")).parent
    if not (build / "cmake_install.cmake").exists():
        pytest.skip("the onnxc on the PATH is not in a build tree")
    call("cmake", "--install", build, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    call("cmake", "-G", "Ninja", "-S", EXAMPLES / "cpp", "-B", tmp_path / "user", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", tmp_path / "user")

    source, result = EXAMPLES / "classifier.onnxtxt", tmp_path / "small.onnx"
    said = call(tmp_path / "user" / "shrink", source, result)
    assert said == f"{census(source)['nodes']} nodes became {census(result)['nodes']}\n"
    assert_same_results(source, result)

    written, wanted = tmp_path / "written.onnx", ROOT / "tests" / "author" / "slice_and_loop.onnxtxt"
    call(tmp_path / "user" / "slice_and_loop", written)
    assert official_objection(written) is None
    assert census(written) == census(wanted)
    assert_same_results(wanted, written, mode="exact")

    assert call(prefix / "bin" / "onnxc", "--version").startswith("onnxc ")


def test_fetch_content(tmp_path, long_run):
    """Only the long form compiles the library again. The short one links the archive that is built already."""
    built = Path(shutil.which("onnxc")).parent
    if not (built / "libonnxc.a").exists():
        pytest.skip("the onnxc on the PATH is not in a build tree")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(user LANGUAGES CXX)
        include(FetchContent)
        FetchContent_Declare(onnxc SOURCE_DIR "{ROOT.as_posix()}")
        FetchContent_MakeAvailable(onnxc)
        add_executable(shrink "{(EXAMPLES / "cpp/shrink.cpp").as_posix()}")
        target_link_libraries(shrink PRIVATE onnxc::onnxc)
    """)
    build = tmp_path / "build"
    call("cmake", "-G", "Ninja", "-S", tmp_path, "-B", build, f"-DPython_EXECUTABLE={sys.executable}")
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (build / "CMakeCache.txt").read_text()
    commands = call("ninja", "-C", build, "-t", "commands", "all").splitlines()
    assert not any("onnxc_cli" in command for command in commands)
    if long_run:
        call("cmake", "--build", build)
    else:
        shutil.copy(built / "libonnxc.a", build / "_deps/onnxc-build")
        for command in (command for command in commands if "shrink.dir" in command):
            subprocess.run(command, shell=True, cwd=build, check=True)
    assert "nodes became" in call(build / "shrink", EXAMPLES / "classifier.onnxtxt", tmp_path / "small.onnx")
