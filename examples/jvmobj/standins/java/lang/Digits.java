package java.lang;

/** Integers to text and back. Work is done on the negative side, which has room for MIN_VALUE. */
final class Digits {
  private Digits() {}

  /** Returns the length of the number in decimal, with its sign. */
  static int count(long number) {
    int count = number < 0 ? 2 : 1;
    while ((number /= 10) != 0) count++;
    return count;
  }

  /** Writes the number in decimal, so that it ends just before the position. */
  static void write(long number, char[] target, int end) {
    long rest = number < 0 ? number : -number;
    do target[--end] = (char) ('0' - rest % 10); while ((rest /= 10) != 0);
    if (number < 0) target[--end] = '-';
  }

  static String signed(long number, int radix) {
    if (radix < 2 || radix > 36) radix = 10;
    StringBuilder digits = new StringBuilder();
    long rest = number;
    do digits.append(Character.forDigit((int) Math.abs(rest % radix), radix)); while ((rest /= radix) != 0);
    return digits.append(number < 0 ? "-" : "").reverse().toString();
  }

  static String unsigned(long number, int bitsInDigit) {
    int bits = 64 - Long.numberOfLeadingZeros(number | 1);
    char[] digits = new char[(bits + bitsInDigit - 1) / bitsInDigit];
    for (int i = digits.length - 1; i >= 0; i--, number >>>= bitsInDigit) {
      int digit = (int) number & (1 << bitsInDigit) - 1;
      digits[i] = (char) (digit < 10 ? '0' + digit : 'a' - 10 + digit);
    }
    return new String(digits, null);
  }

  /** Parses a number between the least, which is negative, and its complement. */
  static long parse(String text, int radix, long least) {
    if (text == null) throw new NumberFormatException("Cannot parse null string");
    char[] characters = text.value;
    boolean isNegative = characters.length > 1 && characters[0] == '-';
    int at = isNegative || characters.length > 1 && characters[0] == '+' ? 1 : 0;
    long limit = isNegative ? least : least + 1, total = 0;
    if (characters.length == 0 || radix < 2 || radix > 36) throw malformed(text, radix);
    long lastToGrow = radix == 10 ? limit / 10 : limit / radix;
    for (; at < characters.length; at++) {
      int digit = Character.digit(characters[at], radix);
      if (digit < 0 || total < lastToGrow || total * radix < limit + digit) throw malformed(text, radix);
      total = total * radix - digit;
    }
    return isNegative ? total : -total;
  }

  private static NumberFormatException malformed(String text, int radix) {
    StringBuilder message = new StringBuilder().append("For input string: \"").append(text).append('"');
    if (radix != 10) message.append(" under radix ").append(radix);
    return new NumberFormatException(message.toString());
  }
}
