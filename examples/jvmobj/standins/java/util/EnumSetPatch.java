package java.util;

/** The JDK gets an enum's constants through a back door into its own Class. */
final class EnumSetPatch {
  private static <E extends Enum<E>> E[] getUniverse(Class<E> type) { return type.getEnumConstants(); }
}
