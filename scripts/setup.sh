# shellcheck shell=bash
# What the scripts share: installing packages and building. They source it.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/build/venv
build_packages=(g++ cmake ninja-build libhwy-dev libfmt-dev libxxhash-dev zlib1g-dev libzip-dev
                libcli11-dev opencl-c-headers ocl-icd-libopencl1)
[[ $(uname -m) != x86_64 ]] || build_packages+=(libxbyak-dev)
test_packages=(libgtest-dev libgmock-dev)

say() { echo "sennit: $*" >&2; }

install_packages() {
  if ! command -v apt-get > /dev/null; then
    say "this is not Debian or Ubuntu. Make sure that you have the equivalents of: $*"
    return
  fi
  local missing=() sudo=() package
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>&1) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || sudo=(sudo)
  say "installing ${missing[*]}${sudo:+, with sudo}"
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
    "${missing[@]}" > /dev/null
}

# Installs into the project's own environment, and only when the list has changed.
install_python_packages() {
  install_packages python3-dev python3-venv
  local python=/usr/bin/python3 stamp
  [[ -x $python ]] || python=python3
  [[ -x $venv/bin/pip ]] || "$python" -m venv "$venv"
  stamp=$venv/installed-$(cat "$@" | cksum | cut -d' ' -f1)
  [[ -e $stamp ]] && return
  say "installing Python packages into $venv"
  "$venv/bin/pip" install --quiet "${@/#/--requirement=}" >&2
  touch "$stamp"
}

# build PRESET [TARGET...]
build() {
  local preset=$1
  shift
  [[ -e $root/build/$preset/build.ninja ]] || cmake -S "$root" --preset "$preset" > /dev/null
  [[ -t 2 ]] || set -- --quiet "$@"
  (cd "$root/build/$preset" && ninja -j "$(nproc)" "$@" >&2)
}

# The build that tests, benchmarks and linters use: everything, with the Python package.
build_for_development() {
  install_packages "${build_packages[@]}" "${test_packages[@]}" ccache git ocl-icd-opencl-dev \
    pocl-opencl-icd oclgrind openmpi-bin mpich gfortran pkg-config
  install_python_packages "$root/tests/requirements.txt"
  say "building in $root/build/dev"
  build dev "$@"
  export PYTHONPATH=$root/build/dev/python
}

# run_tests PRESET [CTEST OPTION...]
run_tests() {
  local folder=$root/build/$1
  shift
  [[ -z ${SENNIT_TEST_DATA:-} ]] || SENNIT_TEST_DATA=$(realpath -m "$SENNIT_TEST_DATA")
  # Compiling kernels on PoCL is most of the tests' time. So checkouts share their kernels, which are
  # found by their source, and PoCL compiles each once and without vectorising it.
  local cache=${XDG_CACHE_HOME:-$HOME/.cache}/sennit-tests
  SENNIT_CACHE_DIR=$cache/kernels POCL_CACHE_DIR=$cache/pocl \
    POCL_WORK_GROUP_SPECIALIZATION=0 POCL_WORK_GROUP_METHOD=loops \
    ctest --test-dir "$folder" --parallel "$(nproc)" --output-on-failure --no-tests=error "$@"
}
