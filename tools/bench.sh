#!/usr/bin/env bash
# Builds, installs the peers and measures what tfleak costs; --help lists the parts and the options.
# Usage: tools/bench.sh [OPTION...]     PYTHON names another Python that has TensorFlow and memray
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

install_packages heaptrack linux-perf valgrind
tools/build.sh
[[ -n ${PYTHON:-} ]] || install_requirements tools/requirements/bench.txt
exec "${PYTHON:-$VENV/bin/python}" tools/bench/benchmark.py "$@"
