/** When classes are initialised, with some that must wait and some that need not. */
public class Order {
  static int counter = say("Order", 1);

  static int say(String what, int value) {
    System.out.println(what + " " + value);
    return value;
  }

  interface Plain { int UNSEEN = say("Plain", 0); }

  interface WithDefault {
    int SEEN = say("WithDefault", 0);

    default void nothing() {}
  }

  static class Base {
    static final int INLINED = 5;
    static int inherited = say("Base", 2);
  }

  static class Derived extends Base implements Plain, WithDefault {
    static int own = say("Derived", 3);
  }

  static class Ping { static final int VALUE = Pong.VALUE + 1; }
  static class Pong { static final int VALUE = Ping.VALUE + 10; }
  static class ReadsStatic { static final int VALUE = counter; }
  static class WritesStatic { static final int VALUE = counter = 50; }

  static class Table {
    static final int[] SQUARES = {0, 1, 4};
    static final Table ONLY = new Table();
    static Table latest = ONLY;
    int uses;
  }

  static class ReadsElement { static final int VALUE = Table.SQUARES[2]; }
  static class ReadsField { static final int VALUE = Table.ONLY.uses; }
  static class WritesElement { static final int VALUE = Table.SQUARES[0] = 8; }
  static class Broken { static int value = 1 / Table.SQUARES[1]; }
  static class BrokenChild extends Broken { static int other = say("never", 0); }
  static class Slow { static final long SUM; static { long s = 0; for (int i = 0; i < 9000; i++) s += i; SUM = s; } }

  public static void main(String[] arguments) {
    say("main", Derived.INLINED);
    say("array", new Derived[1].length);
    say("inherited", Derived.inherited);
    for (int i = 0; i < 3; i++) {
      say("trip", i);
      if (i > 0) new Derived();
    }
    say("cycle", 100 * Pong.VALUE + Ping.VALUE);
    counter = 7;
    say("late read", ReadsStatic.VALUE);
    say("before write", counter);
    say("late write", WritesStatic.VALUE + counter);
    Table.SQUARES[2] = 9;
    Table.latest.uses++;
    Table.latest = null;
    say("element", ReadsElement.VALUE);
    say("field", ReadsField.VALUE);
    say("written", Table.SQUARES[0] + WritesElement.VALUE + Table.SQUARES[0]);
    Table.SQUARES[1] = 0;
    for (int i = 0; i < 3; i++) {
      try {
        say("broken", i == 1 ? Broken.value : BrokenChild.other);
      } catch (ExceptionInInitializerError e) {
        say(e.getCause().getMessage(), i);
      } catch (NoClassDefFoundError e) {
        say("erroneous", i);
      }
    }
    say("slow", (int) Slow.SUM);
  }
}
