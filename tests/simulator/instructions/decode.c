/* Finds an instruction's row, and reads its modifiers, types and shape. */
#include "instructions/tables.h"
#include "words.h"

#include <ctype.h>
#include <stdlib.h>

static void read_word(instruction *in, const char *word, size_t length)
{
    static const char *const modifiers[] = {MODIFIERS(AS_TEXT)};
    for (int i = 0; i < MODIFIER_COUNT; i++) {
        in->has[i] |= strlen(modifiers[i]) == length && memcmp(modifiers[i], word, length) == 0;
    }
    if (length == 2 && strchr("vx", word[0]) != NULL && isdigit((unsigned char)word[1])) {
        in->count = (unsigned)(word[1] - '0');
    } else if (length == 2 && word[1] == 'd' && isdigit((unsigned char)word[0])) {
        in->count = (unsigned)(word[0] - '0');
    } else if (word[0] == 'm' && isdigit((unsigned char)word[1])) {
        char *end;
        in->n = (unsigned)strtoul(word + 2 + strspn(word + 1, "0123456789"), &end, 10);
        in->k = *end == 'k' ? (unsigned)strtoul(end + 1, NULL, 10) : 0;
    }
}

static bool try_row(instruction *in, const opcode *row, const char *text, const char *end)
{
    const size_t name_length = strlen(row->name);
    if (name_length > (size_t)(end - text) || memcmp(row->name, text, name_length) != 0) {
        return false;
    }
    instruction decoded = *in;
    decoded.opcode = row;
    decoded.count = 1;
    unsigned type_count = 0;
    for (const char *word = text + name_length; word < end;) {
        if (*word++ != '.') {
            return false;
        }
        const char *dot = memchr(word, '.', (size_t)(end - word));
        const size_t length = (size_t)((dot != NULL ? dot : end) - word);
        const type *t = type_named(word, length);
        if (!words_include(row->accepted, word, length) ||
            (t != NULL && type_count == row->type_count)) {
            return false;
        }
        if (t != NULL) {
            decoded.types[type_count++] = t;
        } else {
            read_word(&decoded, word, length);
        }
        word += length;
    }
    if (type_count == row->type_count) {
        *in = decoded;
    }
    return type_count == row->type_count;
}

bool instruction_decode(instruction *in, const char *text, size_t length)
{
    static const opcode *const tables[] = {move_opcodes,    integer_opcodes, float_opcodes,
                                           compare_opcodes, convert_opcodes, atomic_opcodes,
                                           warp_opcodes,    control_opcodes, mbarrier_opcodes,
                                           copy_opcodes,    mma_opcodes,     wgmma_opcodes};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        for (const opcode *row = tables[i]; row->name != NULL; row++) {
            if (try_row(in, row, text, text + length)) {
                return true;
            }
        }
    }
    return false;
}
