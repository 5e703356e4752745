#!/usr/bin/env bash
# Builds, gets TensorFlow, runs a leaking example under tfleak and prints the report.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

tools/build.sh
install_requirements tools/requirements/demo.txt

rm -rf out/demo
say "running: tfleak run -o out/demo -- python examples/training_history.py"
TF_CPP_MIN_LOG_LEVEL=2 out/bin/tfleak run -o out/demo -- \
  "$VENV/bin/python" examples/training_history.py >out/demo.log 2>&1 ||
  die "the example failed: $(<out/demo.log)"
out/bin/tfleak report out/demo
