# shellcheck shell=bash disable=SC2154 # run sets kit and scratch.
# Fits the kit to a machine: its C library, its drivers and its peers. For sourcing by run.

system_has() {
    local folder folders
    IFS=: read -ra folders <<<"$driver_folders"
    for folder in "${folders[@]}"; do
        [[ -f $folder/$1 ]] && return
    done
    [[ $linker_cache == *$'\t'"$1 ("*x86-64* ]]
}

# The machine's own libraries come first, because its driver was built for them.
choose_libraries() {
    local spare
    driver_folders=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/usr/local/nvidia/lib64:/usr/local/nvidia/lib
    driver_folders+=:/usr/lib/wsl/lib
    linker_cache=$(PATH=$PATH:/sbin:/usr/sbin ldconfig -p 2>/dev/null)

    # Copies, since the kit may be on a file system that runs nothing, or have ':' in its path.
    cp -r "$kit/bin" "$kit"/lib/* "$scratch/"
    chmod +x "$scratch"/bin/* "$scratch"/libc/ld-linux*
    for spare in "$scratch"/spare/*; do
        # An older loader than ours would hide what a new driver can do.
        if [[ $spare == */libvulkan* ]] || ! system_has "${spare##*/}"; then
            mv "$spare" "$scratch/own/"
        fi
    done
    export LD_LIBRARY_PATH=$scratch/own:$driver_folders
}

# Prints the path by which one of the kit's programs starts. Where this machine's C library is too
# old for it, that is a script which brings the kit's.
startable() {
    local program=$scratch/bin/$1
    if "$program" --help &>/dev/null; then
        echo "$program"
        return
    fi
    echo "$1 does not start on this machine's C library, so it uses the kit's." >&2
    # shellcheck disable=SC2016 # The script expands them.
    printf '#!/usr/bin/env bash\nexec %q --library-path %q:"$LD_LIBRARY_PATH" %q "$@"\n' \
        "$scratch"/libc/ld-linux* "$scratch/libc" "$program" >"$program.sh"
    chmod +x "$program.sh"
    echo "$program.sh"
}

# Containers mount NVIDIA's driver where no loader looks, or without the files that name it. Prints
# the files that may then lead to it.
nvidia_driver_files() {
    local file library
    for file in /usr/local/nvidia/share/vulkan/icd.d/nvidia*.json; do
        [[ ! -f $file ]] || echo "$file"
    done
    for library in libGLX_nvidia.so.0 libEGL_nvidia.so.0; do
        system_has "$library" || continue
        printf '{"file_format_version": "1.0.0", "ICD": {"library_path": "%s", "api_version": "1.3.0"}}' \
            "$library" >"$scratch/$library.json"
        echo "$scratch/$library.json"
    done
}

# That driver starts through EGL, and the kit's libEGL knows no folder of this machine.
point_to_nvidia_egl() {
    if [[ -z ${__EGL_VENDOR_LIBRARY_FILENAMES:-} ]] && system_has libEGL_nvidia.so.0; then
        echo '{"file_format_version": "1.0.0", "ICD": {"library_path": "libEGL_nvidia.so.0"}}' \
            >"$scratch/egl.json"
        export __EGL_VENDOR_LIBRARY_FILENAMES=$scratch/egl.json
    fi
}

# Prints the folders that hold a cuBLASLt, best first: the toolkit's, the system's, then Python's.
cublaslt_folders() {
    local version folder file packages=() library_folders
    local -A seen
    IFS=: read -ra library_folders <<<"$driver_folders"
    mapfile -t packages < <(timeout 10 python3 -c 'import sys; print("\n".join(sys.path))' 2>/dev/null)
    for version in 13 12; do
        for folder in "${library_folders[@]}" "${CUDA_PATH:-${CUDA_HOME:-}}"/lib64 /usr/local/cuda*/lib64 \
            /opt/cuda/lib64 /usr/lib/x86_64-linux-gnu /usr/lib64 "${packages[@]/%//nvidia/cu$version/lib}" \
            "${packages[@]/%//nvidia/cublas/lib}"; do
            file=$(readlink -e "$folder/libcublasLt.so.$version") || continue
            [[ -n ${seen[$file]} ]] || echo "$folder"
            seen[$file]=yes
        done
    done
}

find_sanitizer() {
    local path
    for path in "$(command -v compute-sanitizer)" /usr/local/cuda*/bin/compute-sanitizer; do
        [[ ! -x $path ]] || {
            echo "$path"
            return
        }
    done
}
