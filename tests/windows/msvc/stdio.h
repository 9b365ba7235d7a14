/* As much of a C library as the first product needs, where Microsoft's headers are not at hand. */
#ifndef TILEGEMM_MSVC_STDIO_H
#define TILEGEMM_MSVC_STDIO_H

int printf(const char *format, ...);
#define fprintf(stream, ...) printf(__VA_ARGS__)

void exit(int status);
int main(void);

int _fltused; /* A program that uses floats must define it. */

void start(void)
{
    exit(main());
}

#endif
