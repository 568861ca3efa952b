# shellcheck shell=bash
# shellcheck disable=SC2034  # The lists are read by ./dev.
# The packages that each ./dev command needs, and their installation. Of 'A|B', the first that apt offers is taken.

BUILD_PACKAGES=(g++ cmake ninja-build ccache pkg-config 'libboost1.81-dev|libboost-dev' libcli11-dev libfmt-dev
    libspdlog-dev libtomlplusplus-dev nlohmann-json3-dev libpcap-dev libpci-dev libtracefs-dev libtraceevent-dev libgtest-dev)
BUILD_PACKAGES+=(libdw-dev libsqlite3-dev libzstd-dev libsystemd-dev scdoc)
BUILD_PACKAGES+=(libarchive-dev liblzma-dev zlib1g-dev)
[[ ${CXX:-} != clang++ ]] || BUILD_PACKAGES+=(clang)
TEST_PACKAGES=(clang libclang-rt-dev lld python3 python3-pytest python3-pytest-xdist strace util-linux procps
    iproute2 rt-tests tcpdump tshark trace-cmd)
# They pack the inputs that bc635ctl unpacks.
TEST_PACKAGES+=(xz-utils zstd)
# What chrony links. The tests unpack chrony itself, since installing it would start a service that sets the clock.
TEST_PACKAGES+=(libcap2 libedit2 libgnutls30 libnettle8 libseccomp2)
# For systemd-analyze, and as the guest's init.
TEST_PACKAGES+=(systemd)
# The report is opened in a browser, with a font of known widths.
TEST_PACKAGES+=('chromium|chromium-browser' fonts-liberation)
# The installed man pages and completion are tried.
TEST_PACKAGES+=(man-db bash-completion)
# What `bc635ctl qualify` runs.
BUILD_PACKAGES+=(stress-ng)
DEB_PACKAGES=(build-essential debhelper dh-dkms)
DEB_CHECK_PACKAGES=(git python3-pytest python3-pytest-xdist debootstrap lintian)
GUEST_PACKAGES=(tshark python3 util-linux qemu-system-x86 busybox-static cpio zstd make libelf1 linuxptp)
# From version 22, clang-tidy skips the system's headers, and so takes a quarter of the time.
LINT_PACKAGES=(git clang-format 'clang-tidy-22|clang-tidy' shellcheck flake8 mypy)
BENCH_PACKAGES=(python3 mawk time rt-tests 'linux-perf|linux-tools-generic' strace util-linux iproute2 tcpdump tshark)

# Each as NAME:ARCHITECTURE, and this machine's own also as NAME. What a package provides counts too, as libelf1t64 does
# for libelf1.
installed_names() {
    dpkg-query -W -f '${db:Status-Status} ${Architecture} ${Package}, ${Provides}\n' |
        awk -v native="$(dpkg --print-architecture)" '$1 == "installed" {
            gsub(/\([^)]*\)|,/, "")
            for (i = 3; i <= NF; i++) {
                print $i ":" $2
                if ($2 == native || $2 == "all") print $i
            }
        }'
}

apt_offers() {
    [[ $(LC_ALL=C apt-cache policy "$1") =~ Candidate:\ [0-9] ]]
}

# missing_packages PACKAGE... prints the names to install.
missing_packages() {
    local choices installed
    installed=$'\n'$(installed_names)$'\n'
    for choices in "$@"; do
        while [[ $installed != *$'\n'"${choices%%|*}"$'\n'* ]]; do
            if [[ $choices != *'|'* ]] || apt_offers "${choices%%|*}"; then
                echo "${choices%%|*}"
                break
            fi
            choices=${choices#*|}
        done
    done
}

install_packages() {
    local missing as_root=()
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        echo "dev: there is no apt, so nothing is installed for you. Needed, by Debian's names: ${*//|/ or }" >&2
        return
    fi
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "dev: there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
            exit 3
        fi
        as_root=(sudo)
    fi
    echo "dev: some packages are missing, so apt's lists are updated" >&2
    "${as_root[@]}" apt-get update -qq >&2 || exit 3
    # Only now is it known what apt offers.
    mapfile -t missing < <(missing_packages "$@")
    echo "dev: installing ${missing[*]}" >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >&2 ||
        exit 3
}
