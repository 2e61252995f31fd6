package java.lang;

/** The JDK's versions of these depend on the insides of its own String, or on system properties. */
@SuppressWarnings("removal")
final class IntegerPatch {
  public static Integer valueOf(int value) {
    return value >= -128 && value < 128 ? Boxes.Integers.SMALL[value + 128] : new Integer(value);
  }

  public static int parseInt(String text, int radix) { return (int) Digits.parse(text, radix, Integer.MIN_VALUE); }
  public static String toString(int value) { return String.valueOf(value); }
  public static String toString(int value, int radix) { return Digits.signed(value, radix); }
  public static String toHexString(int value) { return Digits.unsigned(value & 0xFFFFFFFFL, 4); }
  public static String toOctalString(int value) { return Digits.unsigned(value & 0xFFFFFFFFL, 3); }
  public static String toBinaryString(int value) { return Digits.unsigned(value & 0xFFFFFFFFL, 1); }
}
