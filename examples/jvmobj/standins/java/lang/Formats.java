package java.lang;

/** String.format for %s, %c, %b, %d, %o, %x, %f, %e, %n and %%, in the root locale. */
final class Formats {
  private final String pattern;
  private int at;
  // These describe the conversion that has just been read.
  private String flags;
  private int width, precision;

  private Formats(String pattern) { this.pattern = pattern; }

  static String format(String pattern, Object[] values) { return new Formats(pattern).apply(values); }

  private String apply(Object[] values) {
    StringBuilder text = new StringBuilder();
    for (int next = 0; at < pattern.length(); at++) {
      if (peek() != '%') {
        text.append(peek());
        continue;
      }
      int start = ++at, position = number();
      if (peek() == '$' && position > 0) {
        start = ++at;
      } else {
        at = start;
        position = 0;
      }
      while ("-+ 0,".indexOf(peek()) >= 0) at++;
      flags = pattern.substring(start, at);
      width = number();
      precision = -1;
      if (peek() == '.') {
        at++;
        precision = number();
      }
      if (peek() == 'n' || peek() == '%') {
        text.append(pad(peek() == 'n' ? "\n" : "%"));
        continue;
      }
      if (position == 0) position = ++next;
      if (position > values.length) throw Machine.stop("String.format has too few arguments");
      boolean isUpper = peek() >= 'A' && peek() <= 'Z';
      String converted = convert(values[position - 1], isUpper ? peek() + 32 : peek());
      text.append(pad(isUpper ? converted.toUpperCase() : converted));
    }
    return text.toString();
  }

  private char peek() { return at < pattern.length() ? pattern.charAt(at) : '?'; }
  private boolean has(char flag) { return flags.indexOf(flag) >= 0; }

  private int number() {
    int number = 0;
    for (; peek() >= '0' && peek() <= '9'; at++) number = 10 * number + peek() - '0';
    return number;
  }

  private String convert(Object value, int kind) {
    if (kind == 'b') return cut(String.valueOf(value instanceof Boolean ? (boolean) value : value != null));
    if (kind == 's' || value == null || kind == 'c' && value instanceof Character) return cut(String.valueOf(value));
    if (value instanceof Double || value instanceof Float) {
      if (kind == 'f' || kind == 'e') return real(Decimal.of(((Number) value).doubleValue()), kind == 'e');
    } else if (precision < 0 && (value instanceof Long || value instanceof Integer || value instanceof Short || value instanceof Byte)) {
      long number = ((Number) value).longValue();
      if (kind == 'd') return signed(number < 0, grouped(String.valueOf(number).substring(number < 0 ? 1 : 0)));
      if (kind == 'c' && number >= 0 && number <= 0xFFFF) return String.valueOf((char) number);
      long mask = value instanceof Long ? -1 : value instanceof Integer ? 0xFFFFFFFFL : value instanceof Short ? 0xFFFF : 0xFF;
      if (kind == 'x' || kind == 'o') return zeroed("", Digits.unsigned(number & mask, kind == 'x' ? 4 : 3));
    }
    throw Machine.stop("String.format is not supported for this conversion");
  }

  private String cut(String text) { return precision < 0 || precision > text.length() ? text : text.substring(0, precision); }

  private String real(Decimal number, boolean isScientific) {
    if (number.special != null) return number.special.equals("NaN") ? "NaN" : sign(number.isNegative) + number.special;
    int places = precision < 0 ? 6 : precision, whole = isScientific ? 1 : Math.max(number.point, 1);
    // The shortest decimal is rounded half up, into a row with room for a carry.
    int first = (isScientific ? 0 : number.point - whole) - 1, exponent = number.point - 1;
    char[] row = new char[1 + whole + places];
    for (int i = 0; i < row.length; i++) row[i] = number.digitAt(first + i);
    String digits = Decimal.round(row, row.length, number.digitAt(first + row.length) >= '5' ? 1 : 0);
    if (digits.charAt(0) == '0') digits = digits.substring(1);
    else if (isScientific) exponent++;
    else whole++;
    String text = grouped(digits.substring(0, whole)) + (places == 0 ? "" : ".") + digits.substring(whole, whole + places);
    if (isScientific) text += (exponent < 0 ? "e-" : "e+") + (Math.abs(exponent) < 10 ? "0" : "") + Math.abs(exponent);
    return signed(number.isNegative, text);
  }

  private String grouped(String digits) {
    for (int end = digits.length() - 3; has(',') && end > 0; end -= 3) {
      digits = digits.substring(0, end) + "," + digits.substring(end);
    }
    return digits;
  }

  private String sign(boolean isNegative) { return isNegative ? "-" : has('+') ? "+" : has(' ') ? " " : ""; }
  private String signed(boolean isNegative, String digits) { return zeroed(sign(isNegative), digits); }

  private String zeroed(String sign, String digits) {
    return sign + "0".repeat(has('0') ? Math.max(width - sign.length() - digits.length(), 0) : 0) + digits;
  }

  private String pad(String text) {
    String spaces = " ".repeat(Math.max(width - text.length(), 0));
    return has('-') ? text + spaces : spaces + text;
  }
}
