package java.lang;

final class MathPatch {
  /** Differs from C's pow for a base of 1 or -1, whose infinite and NaN powers are NaN in Java. */
  public static double pow(double base, double exponent) {
    boolean isUndefined = Math.abs(base) == 1 && !(Math.abs(exponent) < Double.POSITIVE_INFINITY);
    return isUndefined ? Double.NaN : Machine.power(base, exponent);
  }
}
