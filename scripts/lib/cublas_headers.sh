# shellcheck shell=bash
# cublasLt.h, which the cuBLASLt peer's tests are built against. For sourcing, after toolchain.sh.

# The headers alone: their package is 93 kB, and the library that it depends on is not wanted.
missing_cublas_packages() {
    local nvcc
    nvcc=$(readlink -f "$(command -v nvcc)") || true # There may be none on PATH yet.
    [[ -f ${nvcc%/bin/*}/include/cublasLt.h ]] || printf '%s\n' --no-deps libcublas-dev=13.1.0.3
}

# shellcheck disable=SC2154 # toolchain.sh sets it.
use_cublas_headers() {
    exclusively provide cublas missing_cublas_packages
    local headers
    headers=$toolchain/cublas/targets/$(uname -m)-linux/include
    export CMAKE_INCLUDE_PATH=$headers${CMAKE_INCLUDE_PATH:+:$CMAKE_INCLUDE_PATH}
}
