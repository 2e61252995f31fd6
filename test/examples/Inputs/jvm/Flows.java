import java.util.Arrays;

/** Cases in which a check or a branch must stay, beside what type flow could mistake them for. */
public class Flows {
  static class Leaky {
    static Leaky latest;
    final String name;

    Leaky(boolean fails) {
      latest = this;
      if (fails) throw new IllegalStateException();
      name = "set";
    }
  }

  static class Sometimes {
    int[] cells;

    Sometimes(boolean fills) { if (fills) cells = new int[1]; }
    Sometimes() { this(false); }
  }

  static class Eager {
    final int[] before = peek(), after = {1};

    int[] peek() { return after; }
  }

  static class Noisy {
    static int calls;

    public String toString() { return calls++ == 0 ? null : "call" + calls; }
  }

  static boolean flag;

  static void say(String text) { System.out.println(text); }
  static int raise() { flag = true; throw new ArithmeticException(); }

  static int probe(int kind) {
    Object[] strings = new String[1];
    switch (kind) {
      case 0: return new Leaky(true).name.length();
      case 1: return Leaky.latest.name.length();
      case 2: return new Leaky(false).name.length();
      case 3: return new Sometimes(true).cells.length;
      case 4: return new Sometimes().cells.length;
      case 5: return new Eager().before.length;
      case 6: strings[0] = "fits"; return 0;
      case 7: strings[0] = new Object(); return 0;
      case 8: return Arrays.copyOf(new String[] {"a"}, 2)[1].length();
      case 9: return Arrays.copyOf(strings, 2) instanceof String[] ? 1 : 0;
      case 10: return strings instanceof Integer[] ? 1 : 0;
      case 11: return flag ? 1 : raise() + 1;
      default: return flag ? 2 : 3;
    }
  }

  public static void main(String[] arguments) {
    for (int kind = 0; kind < 13; kind++) {
      try {
        say(kind + " gives " + probe(kind));
      } catch (RuntimeException e) {
        say(kind + " throws " + e.getClass().getName());
      }
    }
    int n = arguments.length;
    long wide = 5;
    Object noisy = new Noisy();
    String none = null;
    say("" + noisy + (n == 0 ? "[" + noisy + "]" : none) + none + (byte) -n + 'c' + wide++ + (n += 2));
    StringBuilder kept = new StringBuilder().append(n), other = new StringBuilder("other");
    say(kept.append('!').toString() + kept.length());
    for (int i = 0; i < 2; i++) say((i == 0 ? new StringBuilder() : other).append(i).toString());
    say(new StringBuilder().append("ab").reverse().append(new char[] {'c'}).toString() + other);
    say("" + (none + "" == "null"));
  }
}
