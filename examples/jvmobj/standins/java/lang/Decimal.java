package java.lang;

/**
 * The shortest decimal that reads back as a given float or double, as Double.toString specifies it.
 *
 * <p>The number and the two ends of its rounding interval are written out exactly, as rows of
 * decimal digits. That is slow, but small and plainly right.
 */
final class Decimal {
  final boolean isNegative;
  /** "NaN" or "Infinity", or else null. */
  final String special;
  /** The value is 0.digits times ten to the power of point. */
  String digits = "0";
  int point = 1;

  static Decimal of(double number) {
    long bits = Double.doubleToRawLongBits(number);
    return new Decimal(bits < 0, (int) (bits >> 52) & 2047, bits & (1L << 52) - 1, 52, 1023);
  }

  static Decimal of(float number) {
    int bits = Float.floatToRawIntBits(number);
    return new Decimal(bits < 0, bits >> 23 & 255, bits & (1 << 23) - 1, 23, 127);
  }

  private Decimal(boolean sign, int exponent, long fraction, int width, int bias) {
    special = exponent <= 2 * bias ? null : fraction == 0 ? "Infinity" : "NaN";
    isNegative = sign && (special == null || fraction == 0);
    if (special != null || exponent == 0 && fraction == 0) return;
    // In quarters of the last place, since the gap below a power of two is half the gap above.
    long quarters = 4 * (exponent == 0 ? fraction : fraction | 1L << width);
    int scale = Math.max(exponent, 1) - bias - width - 2;
    char[] exact = row(quarters, scale), high = row(quarters + 2, scale);
    char[] low = row(quarters - (fraction == 0 && exponent > 1 ? 1 : 2), scale);
    int slack = fraction % 2 == 0 ? 1 : 0, first = 0;
    while (exact[first] == '0') first++;
    String value = new String(exact, null), chosen = null;
    for (int kept = first + 2; chosen == null; kept++) {
      String down = round(exact, kept, 0), up = round(exact, kept, 1);
      boolean downFits = down.compareTo(new String(low, null)) + slack > 0;
      boolean upFits = up.compareTo(new String(high, null)) - slack < 0;
      if (downFits && upFits) {
        char[] half = down.value.clone();
        half[kept] = '5';
        int side = value.compareTo(new String(half, null));
        upFits = side > 0 || side == 0 && exact[kept - 1] % 2 == 1;
      }
      chosen = upFits ? up : downFits ? down : null;
    }
    int begin = 0, end = exact.length;
    while (chosen.value[begin] == '0') begin++;
    while (chosen.value[end - 1] == '0') end--;
    digits = chosen.substring(begin, end);
    point = exact.length - SPARE - begin + Math.min(scale, 0);
  }

  /** A row ends in this many zeros, so that rounding always has a digit to look at. */
  private static final int SPARE = 3;

  /** Returns the digits of the number times two to the scale, without the point. */
  private static char[] row(long number, int scale) {
    char[] row = new char[21 + SPARE + Math.abs(scale)];
    for (int i = 0; i < row.length; i++) row[i] = '0';
    Digits.write(number, row, row.length - SPARE);
    for (int left = Math.abs(scale); left > 0; left -= 16) {
      long factor = 1, carry = 0;
      for (int i = Math.min(left, 16); i > 0; i--) factor *= scale < 0 ? 5 : 2;
      for (int i = row.length - 1; i >= 0; i--, carry /= 10) {
        carry += (row[i] - '0') * factor;
        row[i] = (char) ('0' + carry % 10);
      }
    }
    return row;
  }

  /** Keeps the first digits, and adds the carry, 0 or 1, to the last of them. */
  static String round(char[] row, int kept, int carry) {
    char[] result = row.clone();
    for (int i = row.length - 1; i >= 0; i--) {
      int digit = i < kept ? row[i] - '0' + carry : 0;
      if (i < kept) carry = digit / 10;
      result[i] = (char) ('0' + digit % 10);
    }
    return new String(result, null);
  }

  char digitAt(int position) {
    return position >= 0 && position < digits.length() ? digits.value[position] : '0';
  }

  public String toString() {
    StringBuilder text = new StringBuilder().append(isNegative ? "-" : "");
    if (special != null) return text.append(special).toString();
    boolean isPlain = point > -3 && point <= 7;
    int dot = isPlain ? point : 1;
    for (int i = Math.min(dot - 1, 0); i < Math.max(digits.length(), dot + 1); i++) {
      if (i == dot) text.append('.');
      text.append(digitAt(i));
    }
    return (isPlain ? text : text.append('E').append(point - 1)).toString();
  }
}
