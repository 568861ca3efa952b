# shellcheck shell=bash
# shellcheck disable=SC2034  # The lists are read by ./dev.
# The Debian 12 packages that each ./dev command needs, and their installation.

BUILD_PACKAGES=(g++ cmake ninja-build ccache pkg-config libboost1.81-dev libcli11-dev libfmt-dev libspdlog-dev
    libtomlplusplus-dev nlohmann-json3-dev libpcap-dev libpci-dev libtracefs-dev libtraceevent-dev libgtest-dev)
BUILD_PACKAGES+=(libdw-dev libsqlite3-dev libzstd-dev libsystemd-dev scdoc)
BUILD_PACKAGES+=(libarchive-dev liblzma-dev zlib1g-dev)
TEST_PACKAGES=(clang libclang-rt-dev lld python3 python3-pytest python3-pytest-xdist strace util-linux procps
    iproute2 rt-tests tcpdump tshark trace-cmd)
# They pack the inputs that bc635ctl unpacks.
TEST_PACKAGES+=(xz-utils zstd)
# What chrony links. The tests unpack chrony itself, since installing it would start a service that sets the clock.
TEST_PACKAGES+=(libcap2 libedit2 libgnutls30 libnettle8 libseccomp2)
# For systemd-analyze, and as the guest's init.
TEST_PACKAGES+=(systemd)
# The report is opened in a browser, with a font of known widths.
TEST_PACKAGES+=(chromium fonts-liberation)
# The installed man pages and completion are tried.
TEST_PACKAGES+=(man-db bash-completion)
# What `bc635ctl qualify` runs.
BUILD_PACKAGES+=(stress-ng)
DEB_PACKAGES=(build-essential debhelper dh-dkms)
DEB_CHECK_PACKAGES=(git python3-pytest debootstrap lintian)
GUEST_PACKAGES=(tshark python3 util-linux qemu-system-x86 busybox-static cpio zstd make libelf1 linuxptp)
# From version 22, clang-tidy skips the system's headers, and so takes a quarter of the time.
LINT_PACKAGES=(git clang-format clang-tidy-22 shellcheck flake8 mypy)
BENCH_PACKAGES=(python3 mawk time rt-tests linux-perf strace util-linux iproute2 tcpdump tshark)

install_packages() {
    local package missing=() as_root=()
    if ! command -v dpkg-query >/dev/null; then
        echo "dev: this is not Debian, so nothing is installed for you. Needed: $*" >&2
        return
    fi
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "dev: installing ${missing[*]}" >&2
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "dev: there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
            exit 3
        fi
        as_root=(sudo)
    fi
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}
