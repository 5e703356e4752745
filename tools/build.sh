#!/usr/bin/env bash
# Installs the missing build packages, builds, and leaves out/bin/tfleak and out/lib/libtfleak.so.
# Usage: tools/build.sh [BAZEL_FLAG...]
# TFLEAK_PREFIX and CC choose other native libraries and another compiler than Debian's.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

mapfile -t packages < <(missing_build_tools)
install_packages "${packages[@]}"
bazel build "$@" "${PRODUCT_TARGETS[@]}"
install_product bazel-bin out
say "built out/bin/tfleak and out/lib/libtfleak.so"
