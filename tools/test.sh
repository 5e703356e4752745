#!/usr/bin/env bash
# Builds, gets TensorFlow, and runs the linters, the unit tests and the end-to-end tests.
# Usage: tools/test.sh [PYTEST_ARGUMENT...]     such as --slow, or --python=PATH for another TensorFlow
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

mapfile -t packages < <(missing_build_tools)
install_packages "${packages[@]}" chromium libjemalloc2 libmimalloc2.0 mpich openmpi-bin python3-dev
tools/build.sh
# The two wheels own the same files, so one that an older checkout installed must go first.
if compgen -G "$VENV/lib/*/site-packages/tensorflow_cpu-*" >/dev/null; then rm -r "$VENV"; fi
install_requirements tools/requirements/test.txt
install_go_program github.com/google/pprof@v0.0.0-20230602150820-91b7bce49751

# Each stage runs even if an earlier one failed, so that one run shows everything.
status=0
tools/lint.sh || status=1
bazel test //... || status=1
((status == 0)) || say "FAILED: the linters or the unit tests, above"
PATH=$CACHE/bin:$PATH "$VENV/bin/python" -m pytest "$@" || status=1
exit $status
