// The command line of a built executable. It reads arguments and prints results as `run` does.
//
// Both pass through the cells that marshalling.py describes. An integer may have any width, so it
// is worked on a byte at a time, from the lowest.

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime.h"

typedef struct NumberType {
  const char *name;
  uint64_t bits; // Zero for a float.
  uint64_t is_unsigned;
} NumberType;

// The constant that command.py writes.
struct Command {
  void (*entry)(void *cells);
  const char *miscount; // A message with a place for the number of arguments given.
  uint64_t cell_bytes, argument_count, result_count;
  NumberType types[]; // Of the arguments, and then of the results.
};

static const char DIGITS[] = "0123456789", SPACES[] = " \t\n\v\f\r";

static bool is_digit(char character) { return character >= '0' && character <= '9'; }

static bool bit_of(const uint8_t *cell, size_t bit) { return cell[bit / 8] >> bit % 8 & 1; }

static void negate(uint8_t *cell, size_t bytes) {
  for (size_t i = 0, carry = 1; i < bytes; i++, carry >>= 8)
    cell[i] = carry += (uint8_t)~cell[i];
}

// Arguments

// The message quotes the argument, with `?` for what a terminal would obey.
static _Noreturn void reject(const char *message, char *argument, const NumberType *type) {
  for (char *at = argument; *at; at++)
    if ((unsigned char)*at < ' ')
      *at = '?';
  xdsl_escape_fail(message, (int64_t)argument, (int64_t)type->name);
}

// Returns a copy without the spaces around it and the underscores between digits.
static char *plain_copy(const char *argument) {
  argument += strspn(argument, SPACES);
  char *copy = or_fail(calloc(strlen(argument) + 1, 1), strlen(argument) + 1), *end = copy;
  for (const char *at = argument; *at; at++)
    if (*at != '_' || at == argument || !is_digit(at[-1]) || !is_digit(at[1]))
      *end++ = *at;
  while (end > copy && strchr(SPACES, end[-1]))
    *--end = 0;
  return copy;
}

// Returns whether it fits. A signless integer may be written signed or unsigned.
static bool read_digits(const char *digits, bool is_negative, size_t bits, uint8_t *cell) {
  size_t bytes = (bits + 7) / 8;
  bool is_zero = true;
  for (; *digits; digits++) {
    unsigned carry = *digits - '0';
    is_zero &= !carry;
    for (size_t i = 0; i < bytes; i++, carry >>= 8)
      cell[i] = carry += 10 * cell[i];
    if (carry || cell[bytes - 1] >> ((bits - 1) % 8 + 1))
      return false;
  }
  if (!is_negative || is_zero)
    return true;
  negate(cell, bytes);
  return bit_of(cell, bits - 1);
}

static void read_integer(char *argument, const char *text, const NumberType *type, uint8_t *cell) {
  if (type->bits == 1 && (!strcmp(text, "true") || !strcmp(text, "false"))) {
    *cell = *text == 't';
    return;
  }
  const char *digits = text + (*text == '-' || *text == '+');
  if (!*digits || digits[strspn(digits, DIGITS)])
    reject("error: the argument '%s' is not a decimal integer, which %s needs", argument, type);
  if (!read_digits(digits, *text == '-', type->bits, cell))
    reject("error: the argument '%s' does not fit in %s", argument, type);
}

static void read_float(char *argument, const char *text, const NumberType *type, uint8_t *cell) {
  char *end;
  double value = strtod(text, &end);
  // C also reads hexadecimal, and a NaN with a payload.
  if (*end || end == text || strpbrk(text, "xX("))
    reject("error: the argument '%s' is not a number, which %s needs", argument, type);
  memcpy(cell, &value, sizeof value);
}

// Results

// Divides by ten, and prints the remainder after the digits of the quotient.
static void show_digits(uint8_t *cell, size_t bytes) {
  unsigned remainder = 0, has_more = 0;
  for (size_t i = bytes; i--; remainder %= 10) {
    remainder = remainder << 8 | cell[i];
    has_more |= cell[i] = remainder / 10;
  }
  if (has_more)
    show_digits(cell, bytes);
  fputc(DIGITS[remainder], stdout);
}

static void show_integer(const NumberType *type, uint8_t *cell) {
  size_t bytes = (type->bits + 7) / 8;
  if (!type->is_unsigned && bit_of(cell, type->bits - 1)) {
    fputc('-', stdout);
    negate(cell, bytes);
    cell[bytes - 1] &= 0xFF >> (8 * bytes - type->bits);
  }
  show_digits(cell, bytes);
  fputc('\n', stdout);
}

// Writes the fewest digits that read back as the same number. Returns how many follow the point.
static int write_shortest(char *text, size_t room, double value) {
  for (int precision = 0;; precision++) {
    snprintf(text, room, "%.*e", precision, value);
    if (strtod(text, NULL) == value)
      return precision;
    // Doubles lie twice as far apart above a power of two, so the next decimal up may do instead.
    char *last = strchr(text, 'e') - 1;
    if (++*last <= '9' && strtod(text, NULL) == value)
      return precision;
  }
}

// Prints it as Python's `repr` does.
static void show_float(const uint8_t *cell) {
  double value;
  memcpy(&value, cell, sizeof value);
  if (!isfinite(value)) {
    printf("%f\n", isnan(value) ? NAN : value);
    return;
  }
  char text[32];
  int precision = write_shortest(text, sizeof text, value);
  int exponent = strtol(strchr(text, 'e') + 1, NULL, 10);
  if (exponent < -4 || exponent >= 16)
    puts(text);
  else
    printf("%.*f\n", precision > exponent ? precision - exponent : 1, value);
}

// The whole command

typedef struct Invocation {
  const Command *command;
  uint8_t *cells;
} Invocation;

static void call_and_show(void *given) {
  const Command *command = ((Invocation *)given)->command;
  uint8_t *cell = ((Invocation *)given)->cells;
  command->entry(cell);
  for (size_t i = 0; i < command->result_count; i++, cell += command->cell_bytes) {
    const NumberType *type = &command->types[command->argument_count + i];
    if (type->bits)
      show_integer(type, cell);
    else
      show_float(cell);
  }
}

static void end_quietly(int) { _exit(1); }

void run_command(void (*enter)(void), const Command *command, int64_t argc, char **argv) {
  size_t given = argc ? argc - 1 : 0;
  if (given != command->argument_count)
    xdsl_escape_fail(command->miscount, given, 0);
  size_t bytes = (larger(given, command->result_count) + 1) * command->cell_bytes;
  uint8_t *cells = or_fail(calloc(bytes, 1), bytes);
  for (size_t i = 0; i < given; i++) {
    const NumberType *type = &command->types[i];
    char *text = plain_copy(argv[i + 1]);
    (type->bits ? read_integer : read_float)(argv[i + 1], text, type,
                                             cells + i * command->cell_bytes);
    free(text);
  }
  signal(SIGPIPE, end_quietly);
  run_main(enter, call_and_show, &(Invocation){command, cells});
  free(cells);
}
