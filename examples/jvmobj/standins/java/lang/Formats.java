package java.lang;

/** The common part of String.format: %d, %x, %s, %c, %b, %f, %n and %%, with "-", "0" and widths. */
final class Formats {
  private Formats() {}

  static String format(String format, Object[] values) {
    StringBuilder text = new StringBuilder();
    String rest = format + "?";
    int used = 0;
    for (int at = 0; at < format.length(); at++) {
      if (rest.charAt(at) != '%') {
        text.append(rest.charAt(at));
        continue;
      }
      char flag = rest.charAt(++at);
      if (flag == '-' || flag == '0') at++;
      int width = 0, precision = -1;
      for (; Character.isDigit(rest.charAt(at)); at++) width = 10 * width + rest.charAt(at) - '0';
      if (rest.charAt(at) == '.') {
        for (precision = 0; Character.isDigit(rest.charAt(++at)); ) precision = 10 * precision + rest.charAt(at) - '0';
      }
      char kind = rest.charAt(at);
      if (kind == 'n' || kind == '%') text.append(pad(kind == 'n' ? "\n" : "%", flag, width));
      else if (used < values.length) text.append(pad(convert(values[used++], kind, precision), flag, width));
      else throw Machine.stop("String.format has too few arguments");
    }
    return text.toString();
  }

  private static String convert(Object value, char kind, int precision) {
    if (kind == 'f' && (value instanceof Double || value instanceof Float)) {
      return fixed(Decimal.of(((Number) value).doubleValue()), precision < 0 ? 6 : precision);
    }
    boolean isInteger = value instanceof Long || value instanceof Integer;
    if (precision < 0) {
      if (kind == 'b') return String.valueOf(value instanceof Boolean ? (boolean) value : value != null);
      if (kind == 's' || kind == 'c' && value instanceof Character) return String.valueOf(value);
      if (kind == 'd' && (isInteger || value instanceof Short || value instanceof Byte)) return value.toString();
      if ((kind == 'x' || kind == 'X') && isInteger) {
        String digits = value instanceof Long ? Long.toHexString((Long) value) : Integer.toHexString((Integer) value);
        return kind == 'x' ? digits : digits.toUpperCase();
      }
    }
    throw Machine.stop("String.format is not supported for this conversion");
  }

  /** Rounds the shortest decimal half up, as java.util.Formatter specifies. */
  private static String fixed(Decimal number, int precision) {
    String sign = number.isNegative ? "-" : "";
    if (number.special != null) return sign + number.special;
    int whole = Math.max(number.point, 1) + 1;
    char[] row = new char[whole + precision];
    for (int i = 0; i < row.length; i++) row[i] = number.digitAt(number.point - whole + i);
    String digits = Decimal.round(row, row.length, number.digitAt(number.point + precision) >= '5' ? 1 : 0);
    String before = digits.substring(digits.charAt(0) == '0' ? 1 : 0, whole);
    return sign + before + (precision == 0 ? "" : ".") + digits.substring(whole);
  }

  private static String pad(String text, char flag, int width) {
    int missing = Math.max(width - text.length(), 0);
    if (flag == '-') return text + " ".repeat(missing);
    if (flag != '0' || text.endsWith("NaN") || text.endsWith("Infinity")) return " ".repeat(missing) + text;
    int sign = text.startsWith("-") ? 1 : 0;
    return text.substring(0, sign) + "0".repeat(missing) + text.substring(sign);
  }
}
