# shellcheck shell=bash
# Links the library again around other CUDA kernels. For sourcing.

# embed SYMBOL FILE... Prints, for the assembler, the table that cmake/Embed.cmake makes: a name, an
# address and a size for each file, then zeros.
embed() {
    local file name
    echo ".data; .balign 8; .globl $1; .hidden $1; $1:"
    for file in "${@:2}"; do
        [[ -f $file ]] || continue # A pattern that matched nothing.
        name=$(basename "${file%.*}")
        echo ".quad 1f, 2f, 3f - 2f; .pushsection .rodata; 1: .asciz \"$name\"; .balign 16"
        echo "2: .incbin \"$file\"; 3: .zero 4; .popsection"
    done
    echo '.quad 0, 0, 0'
}

# link_library PARTS KERNELS OWN OUTPUT. These are absolute paths of folders: with host.a, with a
# folder of cubins or fat binaries for each table and perhaps shaders.o, with Jansson, and for the new
# library.
link_library() (
    cd "$2" || exit
    shaders=(shaders.o)
    [[ -s shaders.o ]] || shaders=()
    {
        echo '.section .note.GNU-stack, ""'
        for table in sm_80 sm_89 sm_90 sm_120 ptx; do
            embed "tg_cuda_$table" "$table"/*
        done
        [[ -s shaders.o ]] || embed tg_spirv_modules
    } >kernels.s
    "${CC:-cc}" -shared -s -o libtilegemm.so.1 -Wl,-soname,libtilegemm.so.1 \
        -Xlinker "--version-script=$1/symbol_versions.map" kernels.s "${shaders[@]}" \
        -Wl,--whole-archive "$1/host.a" -Wl,--no-whole-archive "$3"/libjansson.so* -ldl -lm -lpthread &&
        mv libtilegemm.so.1 "$4/"
)
