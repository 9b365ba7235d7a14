/* Text from files and drivers, on its way into a page. */
#ifndef TILEGEMM_BENCH_HTML_H
#define TILEGEMM_BENCH_HTML_H

#include "inspect/profile.h"

#include <stdio.h>
#include <string.h>

/* Writes it so that it stays text, between tags or in a quoted attribute. */
static inline void html_text(FILE *page, const char *words)
{
    for (const char *at = words; *at != '\0'; at++) {
        if (*at == '<' || *at == '>' || *at == '&' || *at == '"' || *at == '\'') {
            fprintf(page, "&#%d;", *at);
        } else {
            fputc(*at, page);
        }
    }
}

static inline void html_member(FILE *page, const json_t *object, const char *key)
{
    html_text(page, member_text(object, key));
}

/* A result's kernel as its family and tile, which open to the whole name. */
static inline void html_kernel(FILE *page, const json_t *result)
{
    const char *name = member_text(result, "kernel");
    fputs("<details><summary><code>", page);
    html_text(page, cli_format("%.*s", (int)strcspn(name, ","), name).string);
    fprintf(page, "</code>%s</summary><code>", member_flag(result, "tuned") ? " (tuned)" : "");
    html_text(page, name);
    fputs("</code></details>", page);
}

#endif
