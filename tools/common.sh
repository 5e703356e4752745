# shellcheck shell=bash
# What the scripts in this folder share. Source it; it moves to the root of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/tfleak
VENV=$CACHE/venv
# shellcheck disable=SC2034  # For the scripts that build.
PRODUCT_TARGETS=(//tools/cli:tfleak //interpose:libtfleak.so //tools/runtime:all)

say() { printf 'tfleak: %s\n' "$*" >&2; }

die() {
  say "$@"
  exit 1
}

# Prints those of the given Debian packages that are not installed.
missing_packages() {
  local package
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      echo "$package"
  done
}

# Installs the given Debian packages, as root or through sudo, or else names the missing ones.
install_packages() {
  local missing sudo=()
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]})) || return 0
  command -v apt-get >/dev/null ||
    die "this needs the Debian packages ${missing[*]}; without apt, see docs/install.md"
  local advice="as root, run: apt-get install ${missing[*]}"
  if ((EUID)); then
    sudo=(sudo)
    [[ -t 0 ]] || sudo+=(--non-interactive)
    "${sudo[@]}" true 2>/dev/null || die "packages are missing and sudo cannot be used; $advice"
  fi
  say "installing ${missing[*]}"
  local apt=("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  # One unreachable source fails the update, though the others may have all that is needed.
  "${apt[@]}" update >&2 || true
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null ||
    die "could not install the packages; $advice"
}

# Makes $VENV hold what the given requirements file lists.
install_requirements() {
  local stamp=$VENV/${1##*/}
  [[ -x $VENV/bin/python ]] && cmp -s "$1" "$stamp" && return
  if [[ ! -x $VENV/bin/python || ! -x $VENV/bin/pip ]]; then
    python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
    python3 -m venv --clear "$VENV"
  fi
  say "installing $1 into $VENV"
  "$VENV/bin/python" -m pip install --quiet --disable-pip-version-check -r "$1" >&2
  cp "$1" "$stamp"
}

# Prints the Debian packages that the build lacks; with TFLEAK_PREFIX, only the programs.
missing_build_tools() {
  command -v bazel >/dev/null || echo bazel-bootstrap
  command -v patchelf >/dev/null || echo patchelf
  command -v "${CC:-g++}" >/dev/null || echo g++
  # shellcheck disable=SC2046  # One name a line.
  [[ -n ${TFLEAK_PREFIX:-} ]] || missing_packages $(<tools/requirements/debian.txt)
}

# Copies the built PRODUCT_TARGETS from Bazel's folder $1 into $2/bin and $2/lib. These are new
# files, so jobs that run with the old ones are not disturbed.
install_product() {
  install -D -t "$2/bin" "$1/tools/cli/tfleak"
  install -D -t "$2/lib" "$1/interpose/libtfleak.so" "$1"/tools/runtime/*.so
}

# Builds the Go program PATH@VERSION into $CACHE/bin.
install_go_program() {
  local stamp=$CACHE/bin/.${1##*/}
  [[ -e $stamp ]] && return
  command -v go >/dev/null || install_packages golang-go ca-certificates
  say "installing $1"
  GOBIN=$CACHE/bin go install "$1"
  touch "$stamp"
}
