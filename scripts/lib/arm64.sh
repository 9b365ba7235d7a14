# shellcheck shell=bash disable=SC2154 # toolchain.sh sets $root and $toolchain.
# Builds for 64-bit Arm Linux, and runs the result under qemu. For sourcing, after build.sh and
# debian.sh.

arm64=$toolchain/arm64 # Debian's libraries for it.
arm64_build=$root/build-arm64
arm64_compiler=$toolchain/arm64-compiler/bin/aarch64-conda-linux-gnu-gcc

# Fails, having said why, if the packages cannot be had. They have lavapipe and PanVK.
provide_arm64() {
    provide_debian "$toolchain/qemu" --no-deps qemu-user &&
        debian_architecture=arm64 provide_debian "$arm64" libjansson-dev libvulkan1 \
            mesa-vulkan-drivers mesa-drm-shim
}

print_arm64_compiler() {
    echo gcc_impl_linux-aarch64=14
}

# build_for_arm64 TARGET. Debian's Jansson needs a newer C library than the compiler links with, and
# gets one when it runs.
build_for_arm64() {
    # shellcheck disable=SC2034 # configure reads it.
    local cuda_architectures=()
    use_build_tools
    exclusively provide arm64-compiler print_arm64_compiler
    exclusively cross_build "$arm64_build" "$1" -DCMAKE_SYSTEM_NAME=Linux \
        -DCMAKE_SYSTEM_PROCESSOR=aarch64 "-DCMAKE_C_COMPILER=$arm64_compiler" \
        "-DTILEGEMM_JANSSON_LIBRARY=$arm64/usr/lib/aarch64-linux-gnu/libjansson.so" \
        -DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined -DTILEGEMM_CUDA=OFF \
        -DTILEGEMM_BUILD_TESTS=OFF -DTILEGEMM_WERROR=ON
}

# on_arm64 [LINKER OPTION]... PROGRAM [ARGUMENT]...
on_arm64() {
    local libraries=$arm64/usr/lib/aarch64-linux-gnu
    "$toolchain/qemu/usr/bin/qemu-aarch64" "$libraries/ld-linux-aarch64.so.1" \
        --library-path "$libraries" "$@"
}
