package java.util;

/** An array of references does not know its class, so these do without. */
final class ArraysPatch {
  public static Object[] copyOf(Object[] original, int length) { return copyOf(original, length, null); }
  public static Object[] copyOfRange(Object[] original, int from, int to) { return copyOfRange(original, from, to, null); }

  public static Object[] copyOf(Object[] original, int length, Class<?> type) {
    Object[] copy = Machine.newReferences(length);
    System.arraycopy(original, 0, copy, 0, Math.min(original.length, length));
    return copy;
  }

  public static Object[] copyOfRange(Object[] original, int from, int to, Class<?> type) {
    if (from > to) throw new IllegalArgumentException(from + " > " + to);
    Object[] copy = Machine.newReferences(to - from);
    System.arraycopy(original, from, copy, 0, Math.min(original.length - from, to - from));
    return copy;
  }

  // The JDK's sort of objects asks a system property which algorithm to use.

  public static void sort(Object[] array) { sort(array, 0, array.length); }
  public static void sort(Object[] array, Comparator<Object> order) { sort(array, 0, array.length, order); }
  public static void sort(Object[] array, int from, int to) { sort(array, from, to, null); }

  public static void sort(Object[] array, int from, int to, Comparator<Object> order) {
    Arrays.rangeCheck(array.length, from, to);
    TimSort.sort(array, from, to, order != null ? order : (a, b) -> ((Comparable<Object>) a).compareTo(b), null, 0, 0);
  }
}
