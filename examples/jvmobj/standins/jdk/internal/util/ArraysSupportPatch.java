package jdk.internal.util;

/** The JDK compares arrays a word at a time, through raw addresses. */
final class ArraysSupportPatch {
  // This replaces the JDK's initialiser, which looks up the layout of arrays.
  static {}

  public static int mismatch(boolean[] a, boolean[] b, int count) { return mismatch(a, 0, b, 0, count); }

  public static int mismatch(boolean[] a, int i, boolean[] b, int j, int count) {
    for (int at = 0; at < count; at++) if (a[i + at] != b[j + at]) return at;
    return -1;
  }

  public static int mismatch(byte[] a, byte[] b, int count) { return mismatch(a, 0, b, 0, count); }

  public static int mismatch(byte[] a, int i, byte[] b, int j, int count) {
    for (int at = 0; at < count; at++) if (a[i + at] != b[j + at]) return at;
    return -1;
  }

  public static int mismatch(char[] a, char[] b, int count) { return mismatch(a, 0, b, 0, count); }

  public static int mismatch(char[] a, int i, char[] b, int j, int count) {
    for (int at = 0; at < count; at++) if (a[i + at] != b[j + at]) return at;
    return -1;
  }

  public static int mismatch(short[] a, short[] b, int count) { return mismatch(a, 0, b, 0, count); }

  public static int mismatch(short[] a, int i, short[] b, int j, int count) {
    for (int at = 0; at < count; at++) if (a[i + at] != b[j + at]) return at;
    return -1;
  }

  public static int mismatch(int[] a, int[] b, int count) { return mismatch(a, 0, b, 0, count); }

  public static int mismatch(int[] a, int i, int[] b, int j, int count) {
    for (int at = 0; at < count; at++) if (a[i + at] != b[j + at]) return at;
    return -1;
  }

  public static int mismatch(long[] a, long[] b, int count) { return mismatch(a, 0, b, 0, count); }

  public static int mismatch(long[] a, int i, long[] b, int j, int count) {
    for (int at = 0; at < count; at++) if (a[i + at] != b[j + at]) return at;
    return -1;
  }

  public static int mismatch(float[] a, float[] b, int count) { return mismatch(a, 0, b, 0, count); }

  public static int mismatch(float[] a, int i, float[] b, int j, int count) {
    for (int at = 0; at < count; at++) if (Float.compare(a[i + at], b[j + at]) != 0) return at;
    return -1;
  }

  public static int mismatch(double[] a, double[] b, int count) { return mismatch(a, 0, b, 0, count); }

  public static int mismatch(double[] a, int i, double[] b, int j, int count) {
    for (int at = 0; at < count; at++) if (Double.compare(a[i + at], b[j + at]) != 0) return at;
    return -1;
  }
}
