import java.util.function.*;

/** Dispatch, default methods, lambdas, boxes, enums, records and class tests. */
public class Language {
  interface Named { default String name() { return "named"; } }
  interface Titled extends Named { default String name() { return "titled " + Named.super.name(); } }
  static class Anyone implements Named {}
  static class Noble extends Anyone implements Titled {}
  static class Royal extends Noble { public String name() { return "royal " + super.name(); } }
  static class Hiding extends Shown { int value = 2; }
  static class Shown implements Cloneable {
    int value = 1;

    Shown twin() throws CloneNotSupportedException { return (Shown) clone(); }
  }

  /** Its base reads the final field before the constructor has stored it. */
  static class Hasty extends Curious {
    final int late;

    Hasty(int late) { this.late = late; }
    int peek() { return late; }
  }

  abstract static class Curious {
    final int seen = peek();

    abstract int peek();
  }

  enum Operator implements IntBinaryOperator {
    ADD { public int applyAsInt(int a, int b) { return a + b; } },
    SUBTRACT { public int applyAsInt(int a, int b) { return a - b; } }
  }

  record Point(int x, long y, String label, boolean flag) {}

  static void say(String text) { System.out.println(text); }
  static long twice(long n) { return 2 * n; }
  static Runnable constant() { return () -> {}; }

  static String sign(Operator operator) {
    return switch (operator) {
      case ADD -> "+";
      case SUBTRACT -> "-";
    };
  }

  static int weigh(String word) {
    switch (word) {
      case "Aa": return 1;
      case "BB": return 2;
      default: return 0;
    }
  }

  public static void main(String[] arguments) throws Exception {
    for (Named each : new Named[] {new Anyone(), new Noble(), new Royal()}) {
      say(each.name() + " " + (each instanceof Titled) + " " + (each.getClass() == Noble.class));
    }
    Hiding hiding = (Hiding) new Hiding().twin();
    Hasty hasty = new Hasty(4);
    say(hiding.value + " " + ((Shown) hiding).value + " " + hasty.seen + hasty.peek());

    long base = arguments.length + 40L;
    char letter = 'x';
    Function<Integer, Long> widening = Language::twice;
    ToIntFunction<String> unbound = String::length;
    Supplier<String> bound = "bound"::toString, capturing = () -> letter + "" + base;
    Supplier<Named> constructor = Royal::new;
    IntFunction<int[]> arrays = int[]::new;
    say(widening.andThen(n -> n + base).apply(1) + " " + unbound.applyAsInt(bound.get()) + capturing.get());
    say(constructor.get().name() + arrays.apply(3).length + (constant() == constant()));

    Integer small = 127, large = 128;
    say((small == (Integer) 127) + " " + (large == (Integer) 128) + " " + large.equals(128) + " " + large.equals(128L));
    for (Operator each : Operator.values()) {
      say(each + sign(each) + each.applyAsInt(5, 3) + " " + each.compareTo(Operator.valueOf("SUBTRACT")));
    }
    say(weigh("BB") + "" + weigh("Aa") + weigh("C#") + ("a" + "b" == "ab"));

    Point point = new Point(1, -2, null, true), named = new Point(1, -2, "p", true);
    say(point + " " + point.hashCode() + " " + named.hashCode() + " " + point.equals(named) + named.equals(point));
    say(named.equals(new Point(1, -2, new String("p"), true)) + " " + named.getClass().getSimpleName());

    int[] array = {1, 2, 3};
    for (Object each : new Object[] {array, new String[0], "text", null}) {
      say((each instanceof int[]) + " " + (each instanceof Object[]) + " " + (each instanceof Cloneable));
      if (each != null) say(each.equals(array) + " " + (each.hashCode() == System.identityHashCode(each)));
    }
  }
}
