package java.lang;

/** The JDK's printer is several times the size of Decimal. */
final class DoublePatch {
  public static String toString(double value) { return String.valueOf(value); }
}
