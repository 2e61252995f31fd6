package java.lang;

/** The JDK's versions of these depend on the insides of its own String, or on the JVM's archive. */
@SuppressWarnings("removal")
final class LongPatch {
  public static Long valueOf(long value) {
    return value >= -128 && value < 128 ? Boxes.Longs.SMALL[(int) value + 128] : new Long(value);
  }

  public static long parseLong(String text, int radix) { return Digits.parse(text, radix, Long.MIN_VALUE); }
  public static String toString(long value) { return String.valueOf(value); }
  public static String toString(long value, int radix) { return Digits.signed(value, radix); }
  public static String toHexString(long value) { return Digits.unsigned(value, 4); }
  public static String toOctalString(long value) { return Digits.unsigned(value, 3); }
  public static String toBinaryString(long value) { return Digits.unsigned(value, 1); }
}
