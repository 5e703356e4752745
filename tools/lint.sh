#!/usr/bin/env bash
# Installs the linters and runs them all. With --fix, reformats instead.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

[[ $# == 0 || $* == --fix ]] || die "usage: tools/lint.sh [--fix]"

# Before version 22, clang-tidy spends most of its time in system headers.
mapfile -t packages < <(missing_build_tools)
install_packages "${packages[@]}" clang-format-14 clang-tidy-22 git shellcheck
install_requirements tools/requirements/test.txt
install_go_program github.com/bazelbuild/buildtools/buildifier@v0.0.0-20230111132423-06e8e2436a75
PATH=$VENV/bin:$CACHE/bin:$PATH

# Runs a command on the checkout's files that match a regular expression.
on_files() {
  git ls-files -z --cached --others --exclude-standard | grep -zE "$1" |
    while IFS= read -r -d '' file; do [[ ! -f $file ]] || printf '%s\0' "$file"; done |
    xargs -0 -r "${@:2}"
}
cpp='\.(cc|h)$'
starlark='(^|/)(WORKSPACE|BUILD)$|\.(bzl|BUILD)$'

if (($#)); then
  on_files "$cpp" clang-format-14 -i
  on_files "$starlark" buildifier
  ruff format --quiet
  exec ruff check --quiet --fix
fi

# A file that passed is not checked again until it, a header that it uses or the checks change.
tidy() {
  set -euo pipefail
  local flags=(-std=c++17 -I.) stamp
  ! grep -q '^#include "tensorflow/' "$1" ||
    flags+=(-isystem "$VENV"/lib/python3*/site-packages/tensorflow/include)
  stamp=$CACHE/tidy/$(g++ "${flags[@]}" -MM -MT '' "$1" | tr -d ':\134' |
    xargs cat .clang-tidy tools/lint.sh | sha256sum | cut -c 1-64)
  [[ -e $stamp ]] && return
  clang-tidy-22 --quiet "$1" -- "${flags[@]}" && touch "$stamp"
}
export -f tidy
export CACHE VENV
mkdir -p "$CACHE/tidy"

failed=()
lint() {
  say "$1"
  "${@:2}" || failed+=("$1")
}
lint clang-format on_files "$cpp" clang-format-14 --dry-run --Werror
lint buildifier on_files "$starlark" buildifier -mode=check -lint=warn
lint shellcheck on_files '\.sh$|^\.ci/run$' shellcheck --external-sources
lint "ruff format" ruff format --quiet --diff
lint "ruff check" ruff check --quiet
lint mypy mypy --no-error-summary
# shellcheck disable=SC2016  # The inner shell expands it.
lint clang-tidy on_files '\.cc$' -n 1 -P "$(nproc)" bash -c 'tidy "$1"' tidy
((${#failed[@]} == 0)) || die "failed: ${failed[*]}; tools/lint.sh --fix mends the formatting"
