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

  public static String deepToString(Object[] array) { return describe(array, new ArrayList<>()); }

  private static String describe(Object value, ArrayList<Object> enclosing) {
    if (value instanceof int[] array) return Arrays.toString(array);
    if (value instanceof long[] array) return Arrays.toString(array);
    if (value instanceof char[] array) return Arrays.toString(array);
    if (value instanceof byte[] array) return Arrays.toString(array);
    if (value instanceof short[] array) return Arrays.toString(array);
    if (value instanceof float[] array) return Arrays.toString(array);
    if (value instanceof double[] array) return Arrays.toString(array);
    if (value instanceof boolean[] array) return Arrays.toString(array);
    if (!(value instanceof Object[] array)) return String.valueOf(value);
    for (int i = 0; i < enclosing.size(); i++) if (enclosing.get(i) == array) return "[...]";
    enclosing.add(array);
    StringBuilder text = new StringBuilder("[");
    for (int i = 0; i < array.length; i++) text.append(i == 0 ? "" : ", ").append(describe(array[i], enclosing));
    enclosing.remove(enclosing.size() - 1);
    return text.append(']').toString();
  }

  public static int deepHashCode(Object[] array) { return hashOf(array); }

  private static int hashOf(Object value) {
    if (value instanceof int[] array) return Arrays.hashCode(array);
    if (value instanceof long[] array) return Arrays.hashCode(array);
    if (value instanceof char[] array) return Arrays.hashCode(array);
    if (value instanceof byte[] array) return Arrays.hashCode(array);
    if (value instanceof short[] array) return Arrays.hashCode(array);
    if (value instanceof float[] array) return Arrays.hashCode(array);
    if (value instanceof double[] array) return Arrays.hashCode(array);
    if (value instanceof boolean[] array) return Arrays.hashCode(array);
    if (!(value instanceof Object[] array)) return Objects.hashCode(value);
    int code = 1;
    for (Object each : array) code = 31 * code + hashOf(each);
    return code;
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
