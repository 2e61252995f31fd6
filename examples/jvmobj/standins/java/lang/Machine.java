package java.lang;

/** What compiled code and the stand-ins ask of the compiler, and what it asks of them. */
public final class Machine {
  private Machine() {}

  // The compiler emits ops for these.

  /** Ends the program. The reason must be a literal, and the result is there to be thrown. */
  public static native Error stop(String reason);

  public static native void checkNotNull(Object object);
  public static native Object copy(Object object);

  /** Makes an array in place of one whose class only a running JVM would know. */
  public static native Object[] newReferences(int length);

  /** Gives every string literal of the program. */
  static native String[] literals();

  public static native int identityHash(Object object);
  public static native double power(double base, double exponent);
  public static native void writeByte(int value);

  /** Copies characters whose ranges the caller has checked. */
  static native void copyChars(char[] source, int start, char[] target, int at, int count);

  // The compiler emits calls of these.

  static Throwable nullPointer() { return new NullPointerException(); }
  static Throwable badCast() { return new ClassCastException(); }
  static Throwable badStore() { return new ArrayStoreException(); }
  static Throwable badRange() { return new ArrayIndexOutOfBoundsException("arraycopy"); }
  static Throwable divisionByZero() { return new ArithmeticException("/ by zero"); }
  static Throwable negativeSize(int size) { return new NegativeArraySizeException(size); }
  static Throwable initialiserFailedBefore() { return new NoClassDefFoundError(); }

  static Throwable outOfBounds(int index, int length) {
    return new ArrayIndexOutOfBoundsException(index, length);
  }

  static Throwable initialiserFailed(Throwable cause) {
    return cause instanceof Error ? cause : new ExceptionInInitializerError(cause);
  }

  static boolean isBoxOf(Object box, int value) {
    return box instanceof Number number ? number.intValue() == value : box instanceof Character c && c == value;
  }

  static boolean isConstant(Object object, Class<?> type, String name) {
    return object instanceof Enum<?> constant && constant.getDeclaringClass() == type && constant.name().equals(name);
  }

  static float remainder(float dividend, float divisor) {
    return (float) remainder((double) dividend, (double) divisor);
  }

  /** Does long division in binary, in which every subtraction is exact. */
  static double remainder(double dividend, double divisor) {
    double rest = Math.abs(dividend), unit = Math.abs(divisor);
    if (!(rest < Double.POSITIVE_INFINITY && unit > 0)) return Double.NaN;
    if (rest < unit) return dividend;
    double multiple = unit;
    while (multiple + multiple <= rest) multiple += multiple;
    for (; ; multiple /= 2) {
      if (rest >= multiple) rest -= multiple;
      if (multiple == unit) return dividend < 0 ? -rest : rest;
    }
  }
}
