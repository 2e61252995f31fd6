package java.util;

/** How keys that collide are ordered. The JDK asks reflection, and the class of every key. */
final class HashMapPatch {
  static Class<?> comparableClassFor(Object key) {
    if (!(key instanceof Comparable)) return null;
    Class<?> type = ((Comparable<?>) key).getClass();
    return type.comparesToItself() ? type : null;
  }

  static int compareComparables(Class<?> type, Object key, Object other) {
    return comparableClassFor(other) == type ? ((Comparable<Object>) key).compareTo(other) : 0;
  }
}
