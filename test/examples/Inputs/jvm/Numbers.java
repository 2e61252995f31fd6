/** Every numeric opcode at its edges, switches, and the instructions that shuffle the stack. */
public class Numbers {
  static int[] ints = {0, 1, -1, 7, -33, Integer.MIN_VALUE, Integer.MAX_VALUE};
  static long[] longs = {0, -1, 65, Long.MIN_VALUE, Long.MAX_VALUE, (1L << 60) + (1L << 36) + 1};
  static double[] doubles = {0, -0.0, -2.5, 0.7, 3e9, -1e19, 1 / 0.0, 0 / 0.0};

  /** The same sums again, which the compiler works out for itself. */
  static class Early {
    static final long INTS = onInts(new int[] {0, -1, 7, -33, Integer.MIN_VALUE});
    static final long LONGS = onLongs(new long[] {0, -1, 65, Long.MIN_VALUE, (1L << 60) + (1L << 36) + 1});
    static final long DOUBLES = onDoubles(new double[] {0, -0.0, -2.5, 3e9, 1 / 0.0, 0 / 0.0});
  }

  static long mix(long sum, long value) { return sum * 1000003 + value; }
  static long mix(long sum, double value) { return mix(sum, Double.doubleToLongBits(value)); }
  static long mix(long sum, boolean value) { return mix(sum, value ? 1 : 0); }

  static long onInts(int[] values) {
    long sum = 0;
    for (int a : values) {
      sum = mix(mix(mix(mix(mix(sum, -a), (byte) a), (char) a), (short) a), (double) (float) a);
      sum = mix(mix(mix(sum, a / -1), a % -1), a >>> 35);
      for (int b : values) {
        sum = mix(mix(mix(sum, a + b), a - b), a * b);
        sum = mix(mix(mix(mix(sum, a << b), a >> b), a >>> b), (a & b) + (a | b) * (a ^ b));
        if (b != 0) sum = mix(mix(sum, a / b), a % b);
      }
    }
    return sum;
  }

  static long onLongs(long[] values) {
    long sum = 0;
    for (long a : values) {
      sum = mix(mix(mix(mix(sum, -a), (int) a), (double) (float) a), (double) a);
      sum = mix(mix(mix(sum, Long.bitCount(a)), Long.numberOfLeadingZeros(a)), Long.numberOfTrailingZeros(a));
      for (long b : values) {
        sum = mix(mix(mix(mix(mix(sum, a * b), a << b), a >> b), a >>> b), a < b);
        if (b != 0) sum = mix(mix(mix(sum, a / b), a % b), Math.floorMod(a, b));
      }
    }
    return sum;
  }

  static long onDoubles(double[] values) {
    long sum = 0;
    for (double a : values) {
      float f = (float) a;
      sum = mix(mix(mix(mix(mix(mix(sum, (int) a), (long) a), (int) f), (long) f), -a), (char) a);
      for (double b : values) {
        sum = mix(mix(mix(mix(mix(sum, a + b), a - b), a * b), a / b), (double) (f / (float) b));
        sum = mix(mix(mix(mix(mix(mix(sum, a < b), a <= b), a > b), a >= b), a == b), a != b);
        sum = mix(mix(mix(sum, !(f < b)), Math.min(a, b)), Math.max(a, b));
      }
    }
    return sum;
  }

  static int dense(int key) {
    switch (key) {
      case -1: key += 5;
      case 0: return key + 1;
      case 1: case 2: break;
      default: key--;
    }
    switch (key) {
      case Integer.MAX_VALUE: return 9;
      case 6: return 8;
      default: return key;
    }
  }

  long total;
  byte small;
  char letter;

  public static void main(String[] arguments) {
    System.out.println(onInts(ints) + " " + onLongs(longs) + " " + onDoubles(doubles));
    System.out.println(Early.INTS + " " + Early.LONGS + " " + Early.DOUBLES);
    long sum = 0;
    for (double a : doubles) {
      sum = mix(mix(mix(mix(sum, a % 0.3), 5.5 % a), (double) ((float) a % 7f)), Math.round(a));
      sum = mix(mix(mix(mix(sum, Math.floor(a)), Math.rint(a)), Math.sqrt(a)), Math.pow(-1, a));
    }
    for (int key : ints) sum = mix(sum, dense(key));
    Numbers it = new Numbers();
    long chained = it.total = longs[1] += ints[3]++;
    it.small -= 200;
    it.letter--;
    int wide = 0;
    wide += 30000;
    System.out.println(sum + " " + chained + " " + it.total++ + " " + it.small + " " + (int) it.letter + " " + wide);
    int[][][] cube = new int[2][3][];
    long[][] grid = new long[3][4];
    grid[2][3] = 5;
    System.out.println(cube[1].length + " " + (cube[1][2] == null) + " " + grid[1][3] + grid[2].clone()[3]);
  }
}
