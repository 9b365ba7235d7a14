# shellcheck shell=bash
# Configures and builds with the toolchain. For sourcing.

# shellcheck source=scripts/lib/toolchain.sh
source "$(dirname "${BASH_SOURCE[0]}")/toolchain.sh"

# The CUDA kernels that a build must have. A folder also keeps those that it has, so no script undoes
# another's work.
cuda_architectures=(sm_80 sm_90 ptx)

# configure FOLDER [CMAKE OPTION...]. A cache from another toolchain or place is discarded. Other CUDA
# tools are only looked for again, which leaves the rest built.
configure() {
    local folder=$1 stamp=$1/CMakeFiles/configured options=("${@:2}") provided cuda_tools had wanted
    provided=$(<"$toolchain/build/provided")
    if ! is_stamped "$stamp" "$provided" || [[ ! -f $folder/CMakeCache.txt || ! -f $folder/build.ninja ]]; then
        rm -rf "$folder/CMakeCache.txt" "$folder/CMakeFiles"
    fi
    cuda_tools=$(command -v nvcc nvdisasm || true)
    is_stamped "$stamp-cuda" "$cuda_tools" ||
        options=(-UTILEGEMM_{NVCC,PTXAS,FATBINARY,CUDA_HEADER_DIR} -UNVDISASM "${options[@]}")
    had=$(cached "$folder" TILEGEMM_CUDA_ARCHITECTURES 2>/dev/null || true)
    wanted=$(tr '; ' '\n' <<<"$had ${cuda_architectures[*]}" | sort -u | xargs | tr ' ' ';')
    ! is_stamped "$stamp-fixed" "${options[*]}" || options=()
    [[ $wanted != "$had" ]] || ((${#options[@]} > 0)) || return 0
    cmake -S "$root" -B "$folder" -G Ninja --log-level=WARNING "-DTILEGEMM_CUDA_ARCHITECTURES=$wanted" \
        "${options[@]}" || fail "CMake failed"
    printf '%s\n' "$provided" >"$stamp"
    printf '%s\n' "$cuda_tools" >"$stamp-cuda"
}

# build FOLDER TARGET [CMAKE OPTION...]. Silent when there is nothing to do.
build() {
    local folder=$1 target=$2
    configure "$folder" "${@:3}"
    ninja -C "$folder" "$target" |
        sed -uE '/^ninja: (Entering directory|no work to do)|Re-checking globbed/d' ||
        fail "the build failed"
}

# cross_build FOLDER TARGET [CMAKE OPTION...] builds for another system. Its GPU code is that of
# build/, so that none is compiled twice. The options are given again only if they change.
cross_build() {
    local options=("${@:3}" "-DTILEGEMM_SHADERS_FROM=$root/build" "-DTILEGEMM_KERNELS_FROM=$root/build"
        -DCMAKE_C_FLAGS_RELWITHDEBINFO=-O2 --no-warn-unused-cli)
    build "$root/build" tilegemm_kernels
    configure "$1" "${options[@]}"
    printf '%s\n' "${options[*]}" >"$1/CMakeFiles/configured-fixed"
    build "$1" "$2"
}

# build_in_folder TARGET builds in $folder, which the user has configured. If that is empty, it
# becomes build/, which is set up as usual.
build_in_folder() {
    if [[ -n $folder ]]; then
        cmake --build "$folder" --target "$1" >&2
    else
        folder=$root/build
        use_build_tools
        exclusively build "$folder" "$1"
    fi
}

# cached FOLDER NAME prints a setting from a build folder's cache.
cached() {
    sed -n "s/^$2:[A-Z]*=//p" "$1/CMakeCache.txt"
}
