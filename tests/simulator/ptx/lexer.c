/* Splits PTX into tokens. */
#include "ptx/parser.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void parser_fail(parser *p, token at, const char *kind, const char *reason)
{
    p->report->kind = kind;
    p->report->line = at.line;
    snprintf(p->report->message, sizeof p->report->message, "%s at PTX line %u: \"%.*s\" %s", kind,
             at.line, (int)(at.length < 200 ? at.length : 200), at.text, reason);
    longjmp(p->failure, 1);
}

bool token_is(token t, const char *text)
{
    return strlen(text) == t.length && memcmp(t.text, text, t.length) == 0;
}

bool token_is_number(token t)
{
    return isdigit((unsigned char)*t.text);
}

static const char *skip_blanks(const char *c, uint32_t *line)
{
    for (bool in_comment = false; *c != '\0'; c++) {
        *line += *c == '\n';
        if (strncmp(c, in_comment ? "*/" : "/*", 2) == 0) {
            in_comment = !in_comment;
            c++;
        } else if (!in_comment && strncmp(c, "//", 2) == 0) {
            c += strcspn(c, "\n") - 1;
        } else if (!in_comment && !isspace((unsigned char)*c)) {
            break;
        }
    }
    return c;
}

static size_t token_length(const char *c)
{
    if (*c == '"') {
        const size_t inside = strcspn(c + 1, "\"\n");
        return inside + 1 + (c[inside + 1] == '"');
    }
    size_t n = 0;
    while (c[n] != '\0' && (isalnum((unsigned char)c[n]) || strchr("_$%.", c[n]) != NULL)) {
        n++;
        n += strncmp(c + n, "::", 2) == 0 ? 2 : 0;
    }
    return n > 0 ? n : *c != '\0';
}

token take(parser *p)
{
    const token taken = p->next;
    p->next.text = skip_blanks(taken.text + taken.length, &p->next.line);
    p->next.length = token_length(p->next.text);
    if (*taken.text == '\0') {
        parser_fail(p, taken, "bad-ptx", "is all that is left: the text ends too soon");
    }
    return taken;
}

bool take_if(parser *p, const char *text)
{
    const bool present = token_is(p->next, text);
    if (present) {
        take(p);
    }
    return present;
}

void expect(parser *p, const char *text)
{
    if (!take_if(p, text)) {
        char reason[64];
        snprintf(reason, sizeof reason, "stands where \"%s\" should", text);
        parser_fail(p, p->next, "bad-ptx", reason);
    }
}

uint64_t take_number(parser *p)
{
    const bool negative = take_if(p, "-");
    const token t = take(p);
    const bool float_bits = t.length > 2 && t.text[0] == '0' && strchr("fFdD", t.text[1]) != NULL;
    char *end;
    const uint64_t value = float_bits ? strtoull(t.text + 2, &end, 16) : strtoull(t.text, &end, 0);
    if (!token_is_number(t) || end + (*end == 'U') != t.text + t.length ||
        (negative && float_bits)) {
        parser_fail(p, t, "bad-ptx", "is neither an integer nor a float's bits");
    }
    return negative ? -value : value;
}

uint32_t take_size(parser *p)
{
    const token at = p->next;
    const uint64_t value = take_number(p);
    if (value > 1U << 24) {
        parser_fail(p, at, "bad-ptx", "is above 2^24");
    }
    return (uint32_t)value;
}

void skip_line(parser *p)
{
    for (const uint32_t line = take(p).line; p->next.line == line && p->next.length > 0;) {
        take(p);
    }
}

void skip_declaration(parser *p)
{
    for (int depth = 0;;) {
        const token t = take(p);
        depth += token_is(t, "{") - token_is(t, "}");
        if (depth == 0 && (token_is(t, ";") || token_is(t, "}"))) {
            return;
        }
    }
}
