# shellcheck shell=bash
# Finds what the build needs, and puts what is missing in .toolchain. For sourcing.
# Every message goes to stderr, and the working directory stays the caller's.

root=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../..")
toolchain=$root/.toolchain

sdk_packages=(glslang=16.6.0 spirv-tools=2026.4 libvulkan-headers=1.4.341.0
    vulkan-validation-layers=1.4.341.0)
driver_packages=(mesa-lavapipe=26.2.3 libvulkan-loader=1.4.341.0)
lint_packages=(clang-tools=22.1.0 clang-22=22.1.0 shellcheck=0.11.0)
cuda_packages=(cuda-version=13.0 cuda-nvcc-impl cuda-cudart-dev)

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

fail() {
    say "$@"
    exit 1
}

# For a bad request.
refuse() {
    say "$@"
    exit 2
}

has() {
    command -v "$1" >/dev/null
}

# Runs a command while no other of these scripts does, leaving stdin and stdout to the product.
exclusively() {
    mkdir -p "$toolchain"
    (
        flock --nonblock 9 || {
            say "waiting for another script that is setting up or building"
            flock 9
        }
        "$@"
    ) 9>"$toolchain/lock" </dev/null >&2
}

# Whether a stamp file holds this text. Stamps are written last, so interrupted work has none.
is_stamped() {
    [[ -f $1 && $(<"$1") == "$2" ]]
}

# ---- What the machine already has ---------------------------------------------------------------

# Whether the first version number that a program prints is at least $1.
has_version() {
    local least=$1
    [[ $("$2" --version 2>/dev/null) =~ [0-9]+\.[0-9]+ ]] &&
        printf '%s\n' "$least" "${BASH_REMATCH[0]}" | sort --version-sort --check=quiet
}

has_compiler() {
    [[ -n ${CC:-} ]] || has cc
}

# Whether a header is installed, and a preprocessor condition holds after it.
has_header() {
    printf '#include <%s>\n#if !(%s)\n#error\n#endif\n' "$1" "${2:-1}" |
        "${CC:-cc}" ${VULKAN_SDK:+"-I$VULKAN_SDK/include"} -E -x c - &>/dev/null
}

has_validation_layer() {
    local prefix
    for prefix in ${VULKAN_SDK:+"$VULKAN_SDK"} /usr /usr/local; do
        [[ -f $prefix/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json ]] && return
    done
    return 1
}

has_sdk() {
    has_header vulkan/vulkan_core.h VK_EXT_shader_float8 && has_version 16.0 glslang &&
        has_version 2026.2 spirv-val && has spirv-opt && has_validation_layer
}

has_gpu() {
    [[ $(vulkaninfo --summary 2>/dev/null) =~ PHYSICAL_DEVICE_TYPE_(DISCRETE|INTEGRATED)_GPU ]]
}

# Prints the packages that this machine lacks, one a line.
missing_packages() {
    local PATH=${VULKAN_SDK:+$VULKAN_SDK/bin:}$PATH
    has_compiler || printf '%s\n' gcc=14 binutils=2.46
    has_version 3.22 cmake || echo cmake=4.4
    has ninja || echo ninja=1.13
    has_header jansson.h 'JANSSON_VERSION_HEX >= 0x020e00' || echo jansson=2.15.0
    has_header cmocka.h || echo cmocka=2.0.1
    if ! has_sdk; then
        printf '%s\n' "${sdk_packages[@]}" "${driver_packages[@]}"
    elif ! has_gpu; then
        printf '%s\n' "${driver_packages[@]}"
    fi
}

# ---- Installing ---------------------------------------------------------------------------------

download_micromamba() {
    local platform
    case $(uname -sm) in
    "Linux x86_64") platform=linux-64 ;;
    "Linux aarch64") platform=linux-aarch64 ;;
    *) fail "there is no pinned toolchain for $(uname -sm); build with CMake instead" ;;
    esac
    local url=https://github.com/mamba-org/micromamba-releases/releases/latest/download
    local file=$toolchain/micromamba
    say "downloading micromamba from its makers"
    if has curl; then
        curl --fail --silent --show-error --location --output "$file.part" "$url/micromamba-$platform"
    else
        wget --no-verbose --output-document "$file.part" "$url/micromamba-$platform"
    fi || fail "cannot download micromamba; install it, mamba or conda, and run this again"
    chmod +x "$file.part"
    mv "$file.part" "$file"
}

run_package_manager() {
    local manager
    for manager in micromamba mamba conda; do
        if has $manager; then
            $manager "$@"
            return
        fi
    done
    [[ -x $toolchain/micromamba ]] || download_micromamba
    MAMBA_ROOT_PREFIX=$toolchain/downloads "$toolchain/micromamba" "$@"
}

# Makes .toolchain/$1 hold the packages that the command $2 prints. Packages record where they were
# installed, so a checkout that has moved installs them again, as does one whose pins have changed.
provide() {
    local prefix=$toolchain/$1 packages
    local stamp=$prefix/provided
    local wanted
    wanted="$root ${VULKAN_SDK:-} $(declare -f "$2" | cat - "${BASH_SOURCE[0]}" | cksum)"
    is_stamped "$stamp" "$wanted" && return

    rm -rf "$prefix"
    mapfile -t packages < <("$2")
    if ((${#packages[@]} > 0)); then
        say "installing in $prefix: ${packages[*]}"
        run_package_manager create --yes --quiet --prefix "$prefix" --override-channels \
            --channel conda-forge "${packages[@]}" || fail "cannot install the toolchain"
    fi
    mkdir -p "$prefix"
    printf '%s\n' "$wanted" >"$stamp"
}

# ---- Using --------------------------------------------------------------------------------------

use_prefix() {
    export PATH=$1/bin:$PATH
    export LD_LIBRARY_PATH=$1/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export VK_ADD_LAYER_PATH=$1/share/vulkan/explicit_layer.d${VK_ADD_LAYER_PATH:+:$VK_ADD_LAYER_PATH}
    export CMAKE_PREFIX_PATH=$1${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
}

# lavapipe joins the system's drivers rather than replacing them, and the library prefers a GPU.
use_build_tools() {
    if ! has_compiler && [[ $root == *" "* ]]; then
        fail "install a C compiler: there is none, and the packaged one fails in a path with a space"
    fi
    exclusively provide build missing_packages
    [[ -z ${VULKAN_SDK:-} ]] || use_prefix "$VULKAN_SDK"
    use_prefix "$toolchain/build"
    export PATH=$toolchain/cuda/bin:$PATH # It exists once use_cuda_tools has needed it.
    local lavapipe
    lavapipe=$toolchain/build/share/vulkan/icd.d/lvp_icd.$(uname -m).json
    if [[ -f $lavapipe ]]; then
        export VK_ADD_DRIVER_FILES=$lavapipe${VK_ADD_DRIVER_FILES:+:$VK_ADD_DRIVER_FILES}
    fi
}

print_lint_packages() {
    printf '%s\n' "${lint_packages[@]}"
}

# Always the pinned ones, because their verdicts change from one version to the next.
use_lint_tools() {
    exclusively provide lint print_lint_packages
    export PATH=$toolchain/lint/bin:$PATH
}

missing_cuda_packages() {
    local PATH=${PATH//"$toolchain/cuda/bin:"/}
    if ! has_version 13.0 nvcc; then
        printf '%s\n' "${cuda_packages[@]}"
        has g++ || echo gxx=14 # nvcc's preprocessor.
    fi
    has nvdisasm || printf '%s\n' cuda-version=13.0 cuda-nvdisasm
}

# Installs the CUDA Toolkit's compilers and headers if the machine lacks them. They need no GPU.
use_cuda_tools() {
    exclusively provide cuda missing_cuda_packages
}
