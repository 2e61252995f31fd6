package java.lang;

/** The JDK's printer is several times the size of Decimal. */
final class FloatPatch {
  public static String toString(float value) { return String.valueOf(value); }
}
