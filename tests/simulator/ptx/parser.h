/* The state that the lexer, the statement parser and the module parser share. */
#ifndef TG_SIMULATOR_PARSER_H
#define TG_SIMULATOR_PARSER_H

#include "ptx/program.h"

#include <setjmp.h>

/* A word, which may hold dots and "::"; a string; or one mark. Empty at the end of the text. */
typedef struct token {
    const char *text;
    size_t length;
    uint32_t line;
} token;

typedef enum { SYMBOL_REGISTER, SYMBOL_CONSTANT, SYMBOL_SHARED, SYMBOL_DYNAMIC_SHARED } symbol_kind;

typedef struct symbol {
    token name;
    symbol_kind kind;
    uint32_t value; /* A register's index, or an address; 0 for a shared variable not yet used. */
    uint32_t range; /* 8 for %r<8>; otherwise 0. */
    uint32_t size, alignment;
    bool is_label, is_predicate;
} symbol;

/* A branch, whose label is looked up when its scope closes. */
typedef struct label_use {
    token name;
    uint32_t instruction;
} label_use;

typedef struct parser {
    token next;
    program *program;
    kernel *kernel;  /* The one being parsed. */
    symbol *symbols; /* Of every open scope, outermost first. */
    uint32_t symbol_count;
    label_use *uses;
    uint32_t use_count;
    tg_simulator_report *report;
    jmp_buf failure;
} parser;

/* lexer.c */
_Noreturn void parser_fail(parser *p, token at, const char *kind, const char *reason);
bool token_is(token t, const char *text);
bool token_is_number(token t);
token take(parser *p);
bool take_if(parser *p, const char *text);
void expect(parser *p, const char *text);
uint64_t take_number(parser *p);
uint32_t take_size(parser *p); /* A number small enough that sums of a few cannot overflow. */
void skip_line(parser *p);
void skip_declaration(parser *p); /* Through its semicolon or its body. */

/* symbols.c */
void declare(parser *p, symbol s);
symbol take_variable(parser *p);
void declare_registers(parser *p);
uint32_t place_variable(parser *p, uint32_t *used, const symbol *variable);
bool resolve(parser *p, token name, term *result);

/* body.c */
void parse_body(parser *p);

/* registers.c */
void share_registers(kernel *k);

#endif
