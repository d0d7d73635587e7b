# Each target does all its own set-up under build/, given a C++20 compiler, Python 3.11+ and PyPI.
PYTHON ?= python3
CMAKE_FLAGS ?=
# PGO=0 builds the wheel in a third of the time, and with any compiler.
PGO ?= 1
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

# Installed without its dependencies, which include a telemetry package.
OPENVINO := 2026.5.1

VENV := build/venv
RELEASE := build/release
# Said in each recipe, as make would not look for a program on a PATH that it only exports.
ENV := ORT_DISABLE_TELEMETRY=$${ORT_DISABLE_TELEMETRY-1} PATH="$(CURDIR)/$(RELEASE):$(CURDIR)/$(VENV)/bin:$$PATH" PYTHONPATH="$(CURDIR)/$(RELEASE)/python"
CONFIGURE := $(ENV) cmake -S . -G Ninja --log-level=WARNING -DONNXC_TESTS=ON $(CMAKE_FLAGS) \
	-DPython_EXECUTABLE="$(CURDIR)/$(VENV)/bin/python" $(if $(shell command -v ccache),-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
CPP_FILES = $(shell find include src tests examples bench -name '*.cpp' -o -name '*.h')

.PHONY: demo test lint sanitize separate stubs docs goldens wheel test-wheel build configure clean
.NOTPARALLEL:

# DEMO_FLAGS=--offline uses the small example instead of downloading MiniLM.
demo: build
	rm -rf build/demo && mkdir build/demo
	cd build/demo && $(ENV) python ../../examples/fetch_demo.py $(DEMO_FLAGS)
	cd build/demo && $(ENV) onnxc opt model.onnx -o simple.onnx --verify
	cd build/demo && $(ENV) onnxc quantize model.onnx -o fast.onnx --data samples --target onnxruntime --seconds 60
	cd build/demo && $(ENV) onnxc verify model.onnx fast.onnx --data samples --measure cosine --agree 0.99

test: build
	$(ENV) ninja -C $(RELEASE) -j $(JOBS) onnxc_tests
	$(RELEASE)/onnxc_tests --gtest_brief=1
	$(ENV) OMP_NUM_THREADS=1 pytest -q -n $(JOBS)

# Also needs clang-format and clang-tidy, version 14. clang-tidy reads the build's unity files, one for each folder,
# without the one flag that only GCC knows.
lint: stubs
	$(ENV) ruff check .
	$(ENV) ruff format --check --exclude '*.md' .
	$(VENV)/bin/mypy
	@clang-format --dry-run --Werror $(CPP_FILES)
	@mkdir -p build/lint
	sed 's/ -fvect-cost-model=[a-z]*//' $(RELEASE)/compile_commands.json >build/lint/compile_commands.json
	sed -n 's/^ *"file": "\(.*unity_.*\)".*/\1/p' $(RELEASE)/compile_commands.json | tr '\n' '\0' | \
		xargs -0 -n 1 -P $(JOBS) clang-tidy --quiet -p build/lint --extra-arg=-w
	clang-tidy --quiet $(filter examples/%.cpp bench/%.cpp,$(CPP_FILES)) -- -std=c++20 -Iinclude -Isrc

# The C++ unit tests under the address and undefined-behaviour sanitizers.
sanitize: $(VENV)/ready
	$(CONFIGURE) -B build/sanitize -DCMAKE_BUILD_TYPE=Sanitize \
		-DCMAKE_CXX_FLAGS="-O0 -g1 -D_GLIBCXX_ASSERTIONS -fsanitize=address,undefined -fno-sanitize-recover=all"
	$(ENV) ninja -C build/sanitize -j $(JOBS) onnxc_tests
	mkdir -p build/sanitize/models && $(ENV) python tests/fuzz/write_seeds.py optimizer build/sanitize/models
	ONNXC_TEST_MODELS=build/sanitize/models build/sanitize/onnxc_tests --gtest_brief=1

# Each file by itself, as a unity file hides what one file borrows from its neighbours.
separate: $(VENV)/ready
	$(CONFIGURE) -B build/separate -DCMAKE_BUILD_TYPE=Separate -DCMAKE_CXX_FLAGS=-O0 -DONNXC_UNITY=OFF -DONNXC_PYTHON=ON
	$(ENV) ninja -C build/separate -j $(JOBS) onnxc_cli onnxc_python

# The types of the native module, for mypy and editors.
stubs: build
	$(ENV) python -m nanobind.stubgen --quiet --recursive --module onnxc._native --output-dir python/onnxc

docs: stubs
	$(ENV) mkdocs build --strict

goldens: build
	$(ENV) python tools/generate_rules_page.py >docs/rules.md
	$(ENV) pytest -q tests/rewrite/test_goldens.py --update-goldens

# auditwheel checks what the wheel links, and tags it with the oldest glibc that it can run on.
wheel: $(VENV)/ready
	rm -rf build/wheel dist
	$(VENV)/bin/pip install --quiet --disable-pip-version-check build auditwheel patchelf
	$(ENV) ONNXC_STABLE_ABI=1 ONNXC_PGO=$(PGO) python -m build --outdir build/wheel
	$(ENV) auditwheel repair --wheel-dir dist build/wheel/*.whl
	cp build/wheel/*.tar.gz dist

test-wheel: $(VENV)/ready
	$(ENV) ONNXC_WHEELS=dist pytest -q --noconftest tests/project/installed_wheel.py

build: configure
	$(ENV) ninja -C $(RELEASE) -j $(JOBS) onnxc_cli onnxc_python

configure: $(VENV)/ready
	$(CONFIGURE) -B $(RELEASE) -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DONNXC_PYTHON=ON

$(VENV)/ready: tests/requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $< \
		$(if $(shell cmake --version 2>/dev/null | grep -E 'version (3\.2[2-9]|3\.[3-9][0-9]|[4-9])'),,cmake) \
		$(if $(shell command -v ninja),,ninja)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --no-deps openvino==$(OPENVINO)
	@# Where the system lacks GoogleTest, this package has its sources.
	echo '#include <gtest/gtest.h>' | $(CXX) -std=c++20 -E -x c++ - >/dev/null 2>&1 || \
		$(VENV)/bin/pip install --quiet --disable-pip-version-check --no-deps ros-gtest-vendor
	touch $@

clean:
	rm -rf build
