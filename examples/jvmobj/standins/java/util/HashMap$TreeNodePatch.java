package java.util;

final class HashMap$TreeNodePatch {
  /** Keeps the keys of each comparable class together, which is all that a search relies on. */
  static int tieBreakOrder(Object left, Object right) { return rank(left).compareTo(rank(right)) > 0 ? 1 : -1; }

  private static String rank(Object key) {
    Class<?> type = HashMap.comparableClassFor(key);
    return type == null ? "" : type.getName();
  }
}
