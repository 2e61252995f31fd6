package java.lang;

/** The steps of a concatenation, which the compiler repeats for each piece. */
final class Pieces {
  private Pieces() {}

  static int measure(int total, String piece) { return total + characters(piece).length; }
  static String wrap(char[] whole) { return new String(whole, null); }

  static int copy(int at, String piece, char[] whole) {
    char[] part = characters(piece);
    Machine.copyChars(part, 0, whole, at, part.length);
    return at + part.length;
  }

  private static char[] characters(String piece) { return (piece == null ? "null" : piece).value; }
}
