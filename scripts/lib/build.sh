# shellcheck shell=bash
# Configures and builds with the toolchain. For sourcing.

# shellcheck source=scripts/lib/toolchain.sh
source "$(dirname "${BASH_SOURCE[0]}")/toolchain.sh"

# configure FOLDER [CMAKE OPTION...]. A cache from another toolchain or place is discarded.
configure() {
    local folder=$1 wanted
    shift
    wanted="$(<"$toolchain/build/provided") $(command -v nvcc nvdisasm || true)"
    local stamp=$folder/CMakeFiles/configured
    if is_stamped "$stamp" "$wanted" && [[ -f $folder/CMakeCache.txt && -f $folder/build.ninja ]]; then
        (($# > 0)) || return 0
    else
        rm -rf "$folder/CMakeCache.txt" "$folder/CMakeFiles"
    fi
    cmake -S "$root" -B "$folder" -G Ninja --log-level=WARNING "$@" || fail "CMake failed"
    printf '%s\n' "$wanted" >"$stamp"
}

# build FOLDER TARGET [CMAKE OPTION...]. Silent when there is nothing to do.
build() {
    local folder=$1 target=$2
    configure "$folder" "${@:3}"
    ninja -C "$folder" "$target" |
        sed -uE '/^ninja: (Entering directory|no work to do)|Re-checking globbed/d' ||
        fail "the build failed"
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
