# Shared by run and full, each of which defines a function step_NAME for each of its steps.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export BUILD=${BUILD:-build}
export JOBS=${JOBS:-$(nproc)}
export CMAKE_BUILD_PARALLEL_LEVEL=$JOBS MAKEFLAGS=--no-print-directory
# Paths are hashed relative to the build folder, so every checkout shares the cached objects.
export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1

needs() { scripts/install-packages "$@"; }

# Usage: build_variant NAME PRESET [CMAKE_ARGUMENT...]. Builds it in $BUILD/variants/NAME.
build_variant() {
  local folder=$BUILD/variants/$1
  make packages
  cmake --preset "$2" -B "$folder" --log-level=WARNING "${@:3}"
  cmake --build "$folder"
}

# Usage: test_on_arm64 [PREFIX...]
test_on_arm64() {
  needs g++-aarch64-linux-gnu qemu-user libabsl-dev:arm64 libgomp1:arm64
  # xsimd is only headers, but its CMake package is filed under this machine's architecture.
  build_variant arm64 arm64 -Dxsimd_DIR="/usr/lib/$(g++ -print-multiarch)/cmake/xsimd"
  python3 scripts/check_kernel_symbols.py "$BUILD/variants/arm64" aarch64-linux-gnu-nm
  INGOT_UNDER_QEMU=1 qemu-aarch64 "$BUILD/variants/arm64/bin/ingot_tests" "$@"
}

# Makes `environment` name an empty Python environment.
new_environment() {
  make packages
  needs python3-dev python3-venv
  environment=$(realpath -m "$BUILD/venv/installed")
  python3 -m venv --clear "$environment"
  export PIP_DISABLE_PIP_VERSION_CHECK=1
}

# Usage: pip_build FOLDER COMMAND [ARGUMENT...], where pip finds or puts the sources under FOLDER.
# With CMake's own defaults for the compiler and the generator, and a build folder just below the
# sources, the library's objects come from the compiler cache.
pip_build() {
  rm -rf build-wheel
  CCACHE_BASEDIR=$1 CXX=${CXX:-c++} CMAKE_GENERATOR=${CMAKE_GENERATOR:-Unix Makefiles} \
    "$environment/bin/pip" "$2" --quiet --config-settings build-dir=build-wheel "${@:3}"
  rm -rf build-wheel
}

check_environment() { "$environment/bin/python" -I tests/python/check_installed.py; }

# Runs the steps that the command line names, or else all of `steps`.
run_steps() {
  local step started
  (($#)) || set -- "${steps[@]}"
  for step in "$@"; do
    if [[ " ${steps[*]} " != *" $step "* ]]; then
      echo "usage: $0 [STEP...], where the steps are: ${steps[*]}" >&2
      exit 2
    fi
  done
  needs ccache git make python3
  for step in "$@"; do
    echo "==== $step"
    started=$SECONDS
    "step_$step"
    echo "==== $step passed in $((SECONDS - started)) s"
  done
}
