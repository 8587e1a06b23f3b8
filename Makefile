# A thin layer over the CMake presets. docs/building.md describes the targets and variables.

BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
PREFIX ?= /usr/local
PEERS ?= $(BUILD)/venv/peers
LITERT_CONVERTER ?= $(BUILD)/venv/litert
CAMERA_PEERS ?= $(BUILD)/venv/camera
TEST_PEERS ?= $(BUILD)/venv/test-peers
TEST_RAY ?= $(BUILD)/venv/test-ray
SAMPLE ?= 8
MODELS ?= ../shared/models
TOOLS := $(BUILD)/venv/tools

PACKAGES := g++ cmake pkg-config libabsl-dev libxsimd-dev libprotozero-dev libflatbuffers-dev \
  doctest-dev libcli11-dev libstb-dev libexif-dev nlohmann-json3-dev
CONFIGURE := cmake --preset default -B $(BUILD) --log-level=WARNING $(CMAKE_ARGS)
COMPILE := cmake --build $(BUILD) --parallel $(JOBS)
# Tells the Python tests where the build is.
BUILT := PYTHONPATH=$(abspath $(BUILD))/python INGOT_CLI=$(abspath $(BUILD))/bin/ingot \
  INGOT_EXPRESS_VALUES=$(abspath $(BUILD))/bin/ingot_express_values

# ONNX Runtime, which the tests compare with, reports its use over the network unless told not to.
export ORT_DISABLE_TELEMETRY := 1
MAKEFLAGS += --no-print-directory

.PHONY: all packages configure configure-python python demo test test-cuda test-peers test-ray
.PHONY: configure-benchmarks benchmarks bench bench-ops bench-camera gpu-bundle lint format install clean
.NOTPARALLEL:

all: configure
	$(COMPILE)

packages:
	@scripts/install-packages $(PACKAGES)

configure: packages
	$(CONFIGURE)

configure-python: packages $(TOOLS)/installed
	@scripts/install-packages python3-dev
	$(CONFIGURE) -DINGOT_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(abspath $(TOOLS))/bin/python

python: configure-python
	$(COMPILE) --target ingot_python

demo: configure
	$(COMPILE) --target ingot_cli example_fused_expression
	@echo
	$(BUILD)/bin/example_fused_expression
	@echo 'Classifying a picture of a handwritten digit:'
	$(BUILD)/bin/ingot run examples/digits/digits.onnx examples/digits/digit.png \
	  --mean 0,0,0 --std 255,255,255 --labels examples/digits/labels.txt --top 3

test: configure-python all
	$(BUILD)/bin/ingot_tests
	$(BUILT) $(TOOLS)/bin/python -m pytest

test-cuda: configure-python all
	JOBS=$(JOBS) tests/cuda/run_on_shim $(BUILD) $(SAMPLE)

test-peers: configure-python all $(TEST_PEERS)/installed
	$(BUILT) $(TEST_PEERS)/bin/python -m pytest tests/express tests/models tests/python/test_process.py

test-ray: python $(TEST_RAY)/installed
	$(BUILT) $(TEST_RAY)/bin/python -m pytest tests/python/test_ray.py

configure-benchmarks: packages
	@scripts/install-packages libbenchmark-dev
	$(CONFIGURE) -DINGOT_BUILD_BENCHMARKS=ON

benchmarks: configure-benchmarks
	$(COMPILE) --target benchmarks

bench: benchmarks python $(PEERS)/installed $(LITERT_CONVERTER)/installed
	$(COMPILE) --target ingot_cli
	$(PEERS)/bin/python -m benchmarks --build $(BUILD) --litert-converter $(LITERT_CONVERTER) $(ARGS)

bench-ops: python
	$(BUILT) $(TOOLS)/bin/python -m benchmarks.operators $(ARGS)

bench-camera: configure-benchmarks $(CAMERA_PEERS)/installed
	$(COMPILE) --target bridge
	$(CAMERA_PEERS)/bin/python -m benchmarks.camera --build $(BUILD) --models $(MODELS) $(ARGS)

gpu-bundle: configure-benchmarks
	$(COMPILE) --target ingot_tests ingot_cli bridge
	scripts/gpu-bundle $(BUILD) $(MODELS)

lint:
	BUILD=$(BUILD) .ci/run format includes python tidy

format: $(TOOLS)/linters
	@scripts/install-packages clang-format git
	git ls-files -z '*.c' '*.cpp' '*.h' '*.hpp' '*.cuh' | xargs -0 clang-format -i
	$(TOOLS)/bin/ruff format

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

clean:
	rm -rf $(BUILD)

# Each of these files marks a virtual environment as holding what its list requires.
$(TOOLS)/installed: python/requirements.txt tests/requirements.txt
$(TOOLS)/linters: .ci/requirements.txt | $(TOOLS)/installed
$(PEERS)/installed: benchmarks/requirements.txt
$(LITERT_CONVERTER)/installed: benchmarks/requirements-litert.txt
$(CAMERA_PEERS)/installed: benchmarks/requirements-camera.txt
$(TEST_PEERS)/installed: python/requirements.txt tests/requirements.txt tests/requirements-peers.txt
$(TEST_RAY)/installed: python/requirements.txt tests/requirements-ray.txt
$(TOOLS)/linters $(addsuffix /installed,$(TOOLS) $(PEERS) $(LITERT_CONVERTER) $(CAMERA_PEERS) $(TEST_PEERS) $(TEST_RAY)):
	@scripts/install-packages python3-venv
	test -x $(@D)/bin/pip || python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check $(addprefix --requirement ,$^)
	@touch $@
