package java.util;

/** The JDK's versions of these build their messages with String.format. */
final class ObjectsPatch {
  public static int checkIndex(int index, int length) {
    if (index < 0 || index >= length) throw outside(index, length);
    return index;
  }

  private static RuntimeException outside(int index, int length) {
    return new IndexOutOfBoundsException("Index " + index + " out of bounds for length " + length);
  }

  public static int checkFromToIndex(int from, int to, int length) {
    if (from >= 0 && from <= to && to <= length) return from;
    throw new IndexOutOfBoundsException("Range [" + from + ", " + to + ") out of bounds for length " + length);
  }

  public static int checkFromIndexSize(int from, int size, int length) {
    if (from >= 0 && size >= 0 && length >= 0 && size <= length - from) return from;
    String range = from + ", " + from + " + " + size;
    throw new IndexOutOfBoundsException("Range [" + range + ") out of bounds for length " + length);
  }
}
