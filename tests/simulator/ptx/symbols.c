/* Declarations of registers and variables, and the lookup of their names. */
#include "heap.h"
#include "ptx/parser.h"

void declare(parser *p, symbol s)
{
    p->symbols = heap_grow(p->symbols, p->symbol_count, sizeof s);
    p->symbols[p->symbol_count++] = s;
}

/* Reads what follows the state space, as in ".align 16 .b8 name[64]". */
symbol take_variable(parser *p)
{
    symbol s = {.kind = SYMBOL_CONSTANT};
    bool is_pointer = false; /* Then an alignment is that of what it points to. */
    while (*p->next.text == '.') {
        const token t = take(p);
        const type *element = type_named(t.text + 1, t.length - 1);
        if (element != NULL) {
            s.size = type_bytes(element);
        } else if (token_is(t, ".align")) {
            const uint32_t alignment = take_size(p);
            s.alignment = is_pointer ? s.alignment : alignment;
        } else if (token_is(t, ".ptr") || token_is(t, ".global")) {
            is_pointer = true;
        } else {
            parser_fail(p, t, "bad-ptx", "is not understood in a declaration");
        }
    }
    s.name = take(p);
    if (s.size == 0) {
        parser_fail(p, s.name, "bad-ptx", "has no type");
    }
    s.alignment = s.alignment > 0 ? s.alignment : s.size;
    if (take_if(p, "[")) {
        s.size *= token_is(p->next, "]") ? 0 : take_size(p);
        expect(p, "]");
    }
    return s;
}

/* Reads what follows ".reg". */
void declare_registers(parser *p)
{
    const token t = take(p);
    if (type_named(t.text + 1, t.length - 1) == NULL) {
        parser_fail(p, t, "bad-ptx", "is not a register type that the simulator has");
    }
    do {
        symbol s = {.name = take(p),
                    .kind = SYMBOL_REGISTER,
                    .value = p->kernel->register_count,
                    .is_predicate = token_is(t, ".pred")};
        if (take_if(p, "<")) {
            s.range = take_size(p);
            expect(p, ">");
        }
        p->kernel->register_count += s.range > 0 ? s.range : 1;
        if (p->kernel->register_count > 1U << 20) {
            parser_fail(p, s.name, "bad-ptx", "makes more than 2^20 registers");
        }
        declare(p, s);
    } while (take_if(p, ","));
    expect(p, ";");
}

uint32_t place_variable(parser *p, uint32_t *used, const symbol *variable)
{
    const uint32_t offset =
        (*used + variable->alignment - 1) / variable->alignment * variable->alignment;
    *used = offset + variable->size;
    if (*used > 1U << 20) {
        parser_fail(p, variable->name, "bad-ptx", "ends beyond 1 MiB of its state space");
    }
    return offset;
}

/* Which of the symbol's registers the name is, 0 for its own name, or -1. */
static long match(const symbol *s, token name)
{
    if (name.length < s->name.length || memcmp(name.text, s->name.text, s->name.length) != 0) {
        return -1;
    }
    const token rest = {name.text + s->name.length, name.length - s->name.length, 0};
    if (s->range == 0) {
        return rest.length == 0 ? 0 : -1;
    }
    if (!token_is_number(rest)) {
        return -1;
    }
    char *end;
    const long index = strtol(rest.text, &end, 10);
    return end == rest.text + rest.length && index < s->range ? index : -1;
}

bool resolve(parser *p, token name, term *result)
{
    for (uint32_t i = p->symbol_count; i-- > 0;) {
        symbol *s = &p->symbols[i];
        const long index = s->is_label ? -1 : match(s, name);
        if (index < 0) {
            continue;
        }
        if (s->kind == SYMBOL_SHARED && s->value == 0) {
            s->value = SHARED_BASE + place_variable(p, &p->kernel->static_shared_bytes, s);
        }
        if (s->kind == SYMBOL_REGISTER) {
            result->index = (int32_t)(s->value + index);
        } else {
            result->value = s->value;
        }
        result->is_predicate = s->is_predicate;
        result->after_statics = s->kind == SYMBOL_DYNAMIC_SHARED;
        return true;
    }
    static const char *const special[] = {SPECIAL_REGISTERS(AS_TEXT)};
    for (int32_t i = 0; i < SPECIAL_REGISTER_COUNT; i++) {
        if (token_is(name, special[i])) {
            result->index = i;
            return true;
        }
    }
    result->value = 32;
    return token_is(name, "WARP_SZ");
}
