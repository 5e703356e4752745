#!/usr/bin/env bash
# Installs the missing build packages, builds, and leaves out/bin/tfleak and out/lib/libtfleak.so.
# Usage: tools/build.sh [BAZEL_FLAG...]
# With TFLEAK_PREFIX set, it installs nothing and takes the native libraries from that prefix.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

if [[ -z ${TFLEAK_PREFIX:-} ]]; then
  mapfile -t packages <tools/packages.txt
  command -v bazel >/dev/null || packages+=(bazel-bootstrap)
  install_packages "${packages[@]}"
fi
for tool in bazel patchelf; do
  command -v $tool >/dev/null || die "$tool is not on PATH; see docs/install.md"
done

bazel build "$@" //tools/cli:tfleak //interpose:libtfleak.so //tools/runtime:all
# `install` makes new files, so jobs that run with the old ones are not disturbed.
install -D -t out/bin bazel-bin/tools/cli/tfleak
install -D -t out/lib bazel-bin/interpose/libtfleak.so bazel-bin/tools/runtime/*.so
say "built out/bin/tfleak and out/lib/libtfleak.so"
