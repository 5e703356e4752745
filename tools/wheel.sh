#!/usr/bin/env bash
# Builds the wheel for glibc 2.17 and later into out/dist. Needs micromamba, mamba or conda; no root.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

VENV=$CACHE/wheel-venv
install_requirements tools/requirements/wheel.txt
unchecked=$(mktemp -d)
trap 'rm -rf "$unchecked"' EXIT
TFLEAK_TOOLCHAIN=conda "$VENV/bin/python" -m hatchling build --target wheel --directory "$unchecked"

# auditwheel gives the wheel its tag only if nothing in it needs more than that platform has.
rm -rf out/dist
PATH=$CACHE/conda/tools/bin:$PATH "$VENV/bin/auditwheel" repair --only-plat \
  --plat manylinux_2_17_x86_64 --wheel-dir out/dist "$unchecked"/*.whl
say "built" out/dist/*.whl
