package java.lang;

/** The classes of ASCII characters. The JDK's methods for a char end up in these. */
final class CharacterPatch {
  public static boolean isDigit(int c) { return String.ascii(c) >= '0' && c <= '9'; }
  public static boolean isLowerCase(int c) { return String.ascii(c) >= 'a' && c <= 'z'; }
  public static boolean isUpperCase(int c) { return String.ascii(c) >= 'A' && c <= 'Z'; }
  public static boolean isLetter(int c) { return isLowerCase(c | 32); }
  public static boolean isAlphabetic(int c) { return isLetter(c); }
  public static boolean isLetterOrDigit(int c) { return isLetter(c) || isDigit(c); }
  public static boolean isJavaIdentifierStart(int c) { return isLetter(c) || c == '_' || c == '$'; }
  public static boolean isSpaceChar(int c) { return String.ascii(c) == ' '; }
  public static boolean isWhitespace(int c) { return String.ascii(c) >= 9 && c <= 13 || c >= 28 && c <= 32; }
  public static int toLowerCase(int c) { return isUpperCase(c) ? c + 32 : c; }
  public static int toUpperCase(int c) { return isLowerCase(c) ? c - 32 : c; }
  public static int getNumericValue(int c) { return digit(c, 36); }

  public static int digit(int c, int radix) {
    int value = isDigit(c) ? c - '0' : isLetter(c) ? (c | 32) - 'a' + 10 : radix;
    return value < radix && radix >= 2 && radix <= 36 ? value : -1;
  }
}
