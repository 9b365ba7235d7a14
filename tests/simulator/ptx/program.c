/* Parses a module: its directives, its variables and the heads of its kernels. */
#include "heap.h"
#include "ptx/parser.h"

static void take_parameters(parser *p)
{
    kernel *k = p->kernel;
    if (!take_if(p, "(") || take_if(p, ")")) {
        return;
    }
    do {
        expect(p, ".param");
        symbol s = take_variable(p);
        s.value = place_variable(p, &k->parameter_bytes, &s);
        declare(p, s);
        k->parameters = heap_grow(k->parameters, k->parameter_count, sizeof *k->parameters);
        k->parameters[k->parameter_count++] = (parameter){s.value, s.size};
    } while (take_if(p, ","));
    expect(p, ")");
}

static void take_extents(parser *p, uint32_t extents[3])
{
    for (int i = 0; i < 3; i++) {
        extents[i] = i == 0 || take_if(p, ",") ? take_size(p) : 1;
    }
}

static void take_launch_directives(parser *p)
{
    kernel *k = p->kernel;
    while (!token_is(p->next, "{")) {
        const token t = take(p);
        if (token_is(t, ".maxntid")) {
            take_extents(p, k->most_threads);
        } else if (token_is(t, ".reqntid")) {
            take_extents(p, k->required_threads);
        } else if (token_is(t, ".reqnctapercluster")) {
            take_extents(p, k->required_cluster);
        } else if (token_is(t, ".minnctapersm")) {
            k->least_blocks = take_size(p);
        } else if (token_is(t, ".maxnreg")) {
            k->most_registers = take_size(p);
        } else if (token_is(t, ".explicitcluster")) {
            k->needs_cluster = true;
        } else {
            parser_fail(p, t, "bad-ptx", "is not a kernel directive that the simulator has");
        }
    }
}

/* Dynamic shared memory follows the static variables, at no better alignment than was asked for. */
static void place_dynamic_shared(parser *p)
{
    kernel *k = p->kernel;
    symbol dynamic = {.name = p->next, .alignment = 16};
    for (uint32_t i = 0; i < p->symbol_count; i++) {
        symbol *s = &p->symbols[i];
        if (s->kind == SYMBOL_DYNAMIC_SHARED && s->alignment > dynamic.alignment) {
            dynamic.alignment = s->alignment;
        }
        s->value = 0; /* The next kernel places the module's variables afresh. */
    }
    uint32_t used = k->static_shared_bytes;
    k->dynamic_shared_address = SHARED_BASE + place_variable(p, &used, &dynamic);
    for (uint32_t i = 0; i < k->code_count; i++) {
        for (unsigned j = 0; j < k->code[i].operand_count; j++) {
            const operand *o = &k->code[i].operands[j];
            for (unsigned t = 0; t < o->count; t++) {
                o->terms[t].value += o->terms[t].after_statics ? k->dynamic_shared_address : 0;
            }
        }
    }
}

static void take_kernel(parser *p)
{
    program *module = p->program;
    const token name = take(p);
    if (module->target == 0) {
        parser_fail(p, name, "bad-ptx", "comes before any .target");
    }
    module->kernels = heap_grow(module->kernels, module->kernel_count, sizeof(kernel));
    p->kernel = &module->kernels[module->kernel_count++];
    *p->kernel = (kernel){.name = heap_require(strndup(name.text, name.length)),
                          .register_count = SPECIAL_REGISTER_COUNT};

    const uint32_t module_symbols = p->symbol_count;
    take_parameters(p);
    take_launch_directives(p);
    parse_body(p);
    p->symbol_count = module_symbols;
    place_dynamic_shared(p);
}

static void take_target(parser *p)
{
    const token t = take(p);
    if (strncmp(t.text, "sm_", 3) != 0) {
        parser_fail(p, t, "bad-ptx", "is not a target");
    }
    char *end;
    p->program->target = (unsigned)strtoul(t.text + 3, &end, 10);
    p->program->target_is_exact = *end == 'a';
    while (take_if(p, ",")) {
        take(p);
    }
}

static void take_module(parser *p)
{
    take(p);
    expect(p, ".version");
    take(p);
    while (p->next.length > 0) {
        if (take_if(p, ".visible") || take_if(p, ".weak") || take_if(p, ".extern") ||
            take_if(p, ";")) {
            continue;
        }
        if (take_if(p, ".target")) {
            take_target(p);
        } else if (take_if(p, ".address_size")) {
            expect(p, "64");
        } else if (take_if(p, ".entry")) {
            take_kernel(p);
        } else if (take_if(p, ".shared")) {
            symbol s = take_variable(p);
            s.kind = s.size == 0 ? SYMBOL_DYNAMIC_SHARED : SYMBOL_SHARED;
            declare(p, s);
        } else if (token_is(p->next, ".file")) {
            skip_line(p);
        } else if (token_is(p->next, ".section") || token_is(p->next, ".func") ||
                   token_is(p->next, ".global") || token_is(p->next, ".const")) {
            skip_declaration(p); /* A kernel that uses one of these is refused at that line. */
        } else {
            parser_fail(p, p->next, "bad-ptx", "is not a directive that the simulator has");
        }
    }
}

static bool try_module(parser *p)
{
    if (setjmp(p->failure) != 0) {
        return false;
    }
    take_module(p);
    return true;
}

program *program_parse(const char *text, tg_simulator_report *report)
{
    parser p = {.next = {text, 0, 1}, .program = heap_zeroed(1, sizeof(program)), .report = report};
    const bool parsed = try_module(&p);
    free(p.symbols);
    free(p.uses);
    if (!parsed) {
        program_destroy(p.program);
        return NULL;
    }
    return p.program;
}

void program_destroy(program *p)
{
    for (uint32_t i = 0; i < p->kernel_count; i++) {
        kernel *k = &p->kernels[i];
        for (uint32_t j = 0; j < k->code_count; j++) {
            for (unsigned o = 0; o < k->code[j].operand_count; o++) {
                free(k->code[j].operands[o].terms);
            }
        }
        free(k->code);
        free(k->parameters);
        free(k->name);
    }
    free(p->kernels);
    free(p);
}
