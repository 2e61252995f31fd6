package java.util;

/** The JDK gets an enum's constants through a back door into its own Class. */
final class EnumMapPatch {
  private static <K extends Enum<K>> K[] getKeyUniverse(Class<K> type) { return type.getEnumConstants(); }
}
