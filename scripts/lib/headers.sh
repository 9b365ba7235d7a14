# shellcheck shell=bash disable=SC2154 # toolchain.sh sets $toolchain.
# Headers that only the tests and the examples need. For sourcing, after toolchain.sh.

# shellcheck source=scripts/lib/debian.sh
source "$(dirname "${BASH_SOURCE[0]}")/debian.sh"

use_headers_in() {
    export CMAKE_INCLUDE_PATH=$1${CMAKE_INCLUDE_PATH:+:$CMAKE_INCLUDE_PATH}
}

# The headers alone: their package is 93 kB, and the library that it depends on is not wanted.
missing_cublas_packages() {
    local nvcc
    nvcc=$(readlink -f "$(command -v nvcc)")
    [[ -f ${nvcc%/bin/*}/include/cublasLt.h ]] || printf '%s\n' --no-deps libcublas-dev=13.1.0.3
}

# For the tests of the cuBLASLt peer.
use_cublas_headers() {
    exclusively provide cublas missing_cublas_packages
    use_headers_in "$toolchain/cublas/targets/$(uname -m)-linux/include"
}

# The renderer example writes its PNGs with stb.
use_stb() {
    has_header stb/stb_image_write.h && return
    exclusively provide_debian "$toolchain/stb" libstb-dev || fail "install stb's headers"
    use_headers_in "$toolchain/stb/usr/include/stb"
}
