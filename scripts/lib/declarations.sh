# shellcheck shell=bash
# What a program takes from the headers when it is compiled, and abidiff cannot see: the values of
# constants and of the initialiser macros. Members are covered too, since abidiff overlooks some
# changes in a struct that it is told may grow. For sourcing.

# Prints the headers under the folder $1 on one line, without comments or directives.
flatten_headers() {
    cat "$1"/tilegemm/*.h | tr '\n' '\r' | sed -E 's:/\*([^*]|\*+[^*/])*\*+/::g; s/\\\r//g' |
        tr '\r' '\n' | grep --invert-match '^#' | tr '\n' ' '
}

# Prints a line "STRUCT MEMBER" for each member that those headers declare.
list_members() {
    flatten_headers "$1" | grep --only-matching --extended-regexp 'typedef struct \w+ \{[^}]*' |
        sed -E 's/\[[^]]*\]//g' | awk -F '[;,]' '{
            split($0, words, " ")
            for (i = 1; i < NF; i++) print words[3], substr($i, match($i, /[a-z0-9_]+$/))
        }'
}

list_constants() {
    {
        flatten_headers "$1" | grep --only-matching --perl-regexp '\bTG_\w+(?= =)'
        sed -nE 's/^#define (TG_\w+) .*/\1/p' "$1"/tilegemm/*.h
        echo 'TG_ELEMENT_UNSIGNED(1)'
    } | grep --invert-match --extended-regexp '^TG_(API|VERSION_(MINOR|PATCH)|\w+_INIT)$'
}

# Prints a C program that describes all that those headers declare, as it is in the headers that the
# program is compiled with.
print_describer() {
    local header struct member
    for header in "$1"/tilegemm/*.h; do
        echo "#include <tilegemm/${header##*/}>"
    done
    cat <<'END'
#include <stdio.h>
#define CONSTANT(name) printf(#name " is %llu\n", (unsigned long long)(name));
#define FIXED(type) printf(#type " has %zu bytes\n", sizeof(type));
#define KIND(value) _Generic(value, int32_t: "signed", int64_t: "signed", float: "real", \
                             double: "real", uint32_t: "unsigned", uint64_t: "unsigned", default: "")
#define MEMBER(type, name) printf(#type "." #name " has %zu %s bytes at %zu\n", \
    sizeof((type){0}.name), KIND((type){0}.name), offsetof(type, name));
#define DEFAULT(type, macro, name) { static const type initial = macro; \
    printf(#macro "." #name " is "); \
    for (size_t i = 0; i < sizeof initial.name; i++) printf("%02x", ((unsigned char *)&initial.name)[i]); \
    puts(""); }
int main(void) {
END
    list_constants "$1" | sed 's/.*/CONSTANT(&)/'
    local -A grows=()
    while read -r struct member; do
        echo "MEMBER($struct, $member)"
        if [[ $member == struct_size ]]; then
            grows[$struct]=yes
        elif [[ -z ${grows[$struct]:-} ]]; then
            echo "FIXED($struct)"
        elif grep --quiet "define ${struct^^}_INIT" "$1"/tilegemm/*.h; then
            echo "DEFAULT($struct, ${struct^^}_INIT, $member)"
        fi
    done < <(list_members "$1")
    echo '}'
}

# compare_declarations OLD NEW SCRATCH [COMPILER OPTION]... where the first three are folders.
compare_declarations() {
    local side
    print_describer "$1" >"$3/describer.c"
    for side in 1 2; do
        "${CC:-cc}" -std=c11 "-I${!side}" "${@:4}" "$3/describer.c" -o "$3/describer" &&
            "$3/describer" >"$3/described-$side" || return
    done
    diff "$3"/described-{1,2}
}
