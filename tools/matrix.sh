#!/usr/bin/env bash
# Tests the probes, stops, keepers and attaching on every TensorFlow and CPython of tools/make_envs.sh.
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
  tests/{tensorflow_versions,python_versions,stop,keepers,attach,harmless,other_allocators}_test.py
