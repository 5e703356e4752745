#!/usr/bin/env bash
# Builds the wheel's native files into out/wheel. pip runs this; it never installs system packages.
#
# TFLEAK_TOOLCHAIN=system uses this machine's Bazel and packages (or $TFLEAK_PREFIX). With conda,
# everything comes from conda-forge and npm, and the result needs only glibc 2.17. The default is
# system if that is complete.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../common.sh"

[[ $(uname -sm) == "Linux x86_64" ]] || die "only Linux on x86-64 is supported, not $(uname -sm)"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Makes the environment $1 hold the packages that follow.
conda_environment() {
  local folder=$1
  shift
  [[ -f $folder/packages.txt && $(<"$folder/packages.txt") == "$*" ]] && return
  say "installing $* into $folder"
  rm -rf "$folder"
  "$conda" create --yes --quiet --prefix "$folder" --override-channels -c conda-forge "$@" >&2
  echo "$*" >"$folder/packages.txt"
}

# Makes $3 a copy of the folder $2 of the npm package $1.
unpack_from_npm() {
  [[ -d $3 ]] && return
  (cd "$scratch" && tar -xf "$(npm pack --silent "$1")")
  mkdir -p "${3%/*}"
  mv "$scratch/package/$2" "$3"
}

use_conda_toolchain() {
  local tools=$CACHE/conda/tools prefix=$CACHE/conda/prefix
  # Two environments, because Bazel links an abseil of its own.
  conda_environment "$tools" bazel=6.6 nodejs=22 patchelf=0.17
  conda_environment "$prefix" gxx_linux-64=12 sysroot_linux-64=2.17 binutils \
    libabseil-static=20220623 cli11=2.3 nlohmann_json=3.11 elfutils=0.188 libunwind=1.6 \
    gperftools=2.10 zlib bzip2 liblzma-static zstd-static
  export TFLEAK_PREFIX=$prefix CC=$prefix/bin/x86_64-conda-linux-gnu-gcc
  export CONDA_PREFIX=$tools JAVA_HOME=$tools/lib/jvm PATH=$tools/bin:$PATH:$prefix/bin
  unpack_from_npm d3@5.16.0 dist "$prefix/share/nodejs/d3/dist"
  unpack_from_npm protozero@1.5.1 include/protozero "$prefix/include/protozero"
}

lacking=$(missing_build_tools | xargs)
conda=$(type -P micromamba mamba conda | head -n 1) || true
toolchain=${TFLEAK_TOOLCHAIN:-$([[ -n $lacking && -n $conda ]] && echo conda || echo system)}
case $toolchain in
  system)
    [[ -z $lacking ]] || die "these build tools are missing: $lacking. Install them" \
      "(on Debian, tools/build.sh does), or put micromamba, mamba or conda on PATH, which needs no root."
    ;;
  conda)
    [[ -n $conda ]] || die "micromamba, mamba or conda must be on PATH to build a portable wheel"
    use_conda_toolchain
    ;;
  *) die "TFLEAK_TOOLCHAIN must be system or conda, not '$toolchain'" ;;
esac

# pip may build in a folder that it then deletes, so leave no server and one cache for all builds.
bazel --batch --output_base="$CACHE/bazel-$toolchain" build --symlink_prefix="$scratch/" \
  --copt=-Wno-cpp "${PRODUCT_TARGETS[@]}" //tools/python:launcher

rm -rf out/wheel
install_product "$scratch/bin" out/wheel/libexec/tfleak
install -D "$scratch/bin/tools/python/launcher" out/wheel/bin/tfleak
for file in out/wheel/bin/tfleak out/wheel/libexec/tfleak/{bin/tfleak,lib/libt{fleak,cmalloc_minimal}.so}; do
  strip --strip-debug "$file"
  patchelf --remove-rpath "$file" # conda's compiler adds its own prefix.
done
