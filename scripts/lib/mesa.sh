# shellcheck shell=bash
# Mesa's GPU drivers, on DRM shims that stand in for the hardware. For sourcing, after toolchain.sh.

# shellcheck source=scripts/lib/debian.sh
source "$(dirname "${BASH_SOURCE[0]}")/debian.sh"

# shellcheck disable=SC2154 # toolchain.sh sets it.
mesa=$toolchain/mesa

provide_mesa() {
    provide_debian "$mesa" mesa-vulkan-drivers mesa-drm-shim
}

# on_shim DRIVER SHIM PROGRAM [ARGUMENT]...
on_shim() {
    VK_DRIVER_FILES=$(compgen -G "$mesa/usr/share/vulkan/icd.d/$1_icd*.json") \
    VK_LOADER_LAYERS_DISABLE='~all~' MESA_SHADER_CACHE_DISABLE=true \
        with_debian "$mesa" --preload "lib$2_noop_drm_shim.so" "${@:3}"
}
