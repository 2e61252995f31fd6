// Printing, through C's stdout so that it stays in order with what C code prints.

#include <math.h>
#include <stdint.h>
#include <stdio.h>

void xdsl_escape_print_text(const char *text, size_t length) { fwrite(text, 1, length, stdout); }

void xdsl_escape_print_char(int32_t byte) { fputc(byte, stdout); }

void xdsl_escape_print_int(long long value) { printf("%lld", value); }

// The sign of a NaN depends on the machine, so it is not shown.
void xdsl_escape_print_float(double value, int32_t digits) {
  printf("%.*g", digits, isnan(value) ? NAN : value);
}
