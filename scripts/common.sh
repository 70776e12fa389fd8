# Sourced by the other scripts: goes to the checkout's root, and installs what is missing.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

need_packages() {
    local missing=() package
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    [ ${#missing[@]} = 0 ] && return
    echo "Installing ${missing[*]}" >&2
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# build DIRECTORY [CMAKE OPTIONS...]
build() {
    need_packages gcc g++ libc6-dev make cmake pkg-config libopenblas-dev libsleef-dev \
        libjansson-dev libcsv-dev libuchardet-dev libminizip-dev libzip-dev liblapacke-dev libsundials-dev \
        libmagic-dev libudunits2-dev libexpat1-dev libsuitesparse-dev
    echo "Building in $1" >&2
    cmake -S . -B "$1" "${@:2}" >/dev/null
    cmake --build "$1" --parallel "$(nproc)" >/dev/null
}

# python_environment DIRECTORY [PIP ARGUMENTS...]
python_environment() {
    need_packages python3 python3-venv
    [ -x "$1/bin/pip" ] || python3 -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}
