/** Adds up digits, and reports each bad one by an exception. */
public class Digits {
  static final class NoDigit extends Exception {
    final int excess;

    NoDigit(int excess) { this.excess = excess; }
  }

  static int digit(int code) throws NoDigit {
    if (code > 9) throw new NoDigit(code - 9);
    return code;
  }

  public static long run(int n) {
    long sum = 0;
    for (int i = 0; i < n; i++) {
      try {
        sum += digit(i % 15);
      } catch (NoDigit e) {
        sum += 100 * e.excess;
      }
    }
    return sum;
  }
}
