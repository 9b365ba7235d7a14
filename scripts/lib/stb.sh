# shellcheck shell=bash
# stb's headers, with which the renderer example writes PNGs. For sourcing, after toolchain.sh.

# shellcheck source=scripts/lib/debian.sh
source "$(dirname "${BASH_SOURCE[0]}")/debian.sh"

# shellcheck disable=SC2154 # toolchain.sh sets it.
use_stb() {
    has_header stb/stb_image_write.h && return
    exclusively provide_debian "$toolchain/stb" libstb-dev || fail "install stb's headers"
    export CMAKE_INCLUDE_PATH=$toolchain/stb/usr/include/stb${CMAKE_INCLUDE_PATH:+:$CMAKE_INCLUDE_PATH}
}
