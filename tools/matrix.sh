#!/usr/bin/env bash
# Tests the probes on every TensorFlow and CPython of tools/make_envs.sh, installing them first.
# Usage: tools/matrix.sh [DIR]     where they go; ~/.cache/tfleak/envs by default
set -euo pipefail
envs=${1:+$(realpath -m "$1")}
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

envs=${envs:-$CACHE/envs}
tools/build.sh
install_requirements tools/requirements/test.txt
tools/make_envs.sh "$envs"
exec "$VENV/bin/python" -m pytest --verbose --slow --envs "$envs" \
  tests/tensorflow_versions_test.py tests/python_versions_test.py
