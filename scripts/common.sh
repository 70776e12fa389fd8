# Sourced by the other scripts: goes to the checkout's root, and installs what is missing.
# The compiler and CMake are the user's own, as Debian's are too old.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# What cmake/dependencies.cmake looks for, and then what is needed only at run time.
LIBRARIES=(libopenblas-dev liblapacke-dev libsleef-dev libjansson-dev libminizip-dev zlib1g-dev
    libmagic-dev libudunits2-dev libexpat1-dev libsuitesparse-dev libgomp1 tzdata)
if [ "$(uname -m)" = x86_64 ]; then LIBRARIES+=(libxbyak-dev); fi

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

is_installed() {
    dpkg-query -W -f '${Status}' "$1" 2>/dev/null | grep -q 'ok installed'
}

update_lists() {
    [ -n "${lists_updated:-}" ] || as_root flock scripts apt-get update -qq || return
    export lists_updated=1
}

# Fails, and installs nothing, if the packages depend on Debian's GCC or CMake.
need_packages() {
    local missing=() package
    for package in "$@"; do is_installed "$package" || missing+=("$package"); done
    [ ${#missing[@]} = 0 ] && return
    update_lists || return
    local install=(apt-get install -qq -y --no-install-recommends "${missing[@]}") plan
    plan=$("${install[@]}" --simulate) || return
    if grep -qE '^Inst (cmake|(gcc|g\+\+|gfortran)(-[0-9]+)?) ' <<<"$plan"; then
        echo "Not installing ${missing[*]}, which would bring Debian's GCC or CMake" >&2
        return 1
    fi
    echo "Installing ${missing[*]}" >&2
    as_root flock scripts env DEBIAN_FRONTEND=noninteractive "${install[@]}" >/dev/null
}

need_libraries() {
    need_packages libc6-dev binutils make pkg-config "${LIBRARIES[@]}"
}

# configure PRESET, one of those in CMakePresets.json.
configure() {
    if ! printf '%s\n' 4.4 "$(cmake --version 2>/dev/null | awk '{ print $3; exit }')" | sort -CV; then
        echo "odefit needs CMake 4.4 or newer, and GCC 16 or newer: see docs/install.md" >&2
        exit 1
    fi
    need_libraries
    cmake --preset "$1" >/dev/null
}

# build PRESET
build() {
    local directory=build/$1
    case $1 in release | tests) directory=build ;; esac
    configure "$1"
    echo "Building in $directory" >&2
    cmake --build "$directory" --parallel "$(nproc)" >/dev/null
}

# python_environment DIRECTORY [PIP ARGUMENTS...]
python_environment() {
    need_packages python3 python3-venv
    [ -x "$1/bin/pip" ] || python3 -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}

# The MPI command and its tests are left out where this cannot be installed.
want_mpi() {
    need_packages libopenmpi-dev openmpi-bin || echo "Going on without odefit-mpi" >&2
}
