/** Handlers, finally, monitors, and the exceptions that the JVM throws by itself. */
public class Handlers {
  static class Failure extends Exception {
    final int code;

    Failure(int code) { this.code = code; }
  }

  static class Resource implements AutoCloseable {
    final int id;

    Resource(int id) { this.id = id; }

    public void close() throws Failure {
      say("close", id);
      if (id == 2) throw new Failure(20);
    }
  }

  interface Absent { int answer(); }

  static Handlers nothing;
  int count;

  static void say(String what, long number) { System.out.println(what + " " + number); }

  static int deep(int depth) throws Failure {
    if (depth == 0) throw new Failure(7);
    try {
      return deep(depth - 1);
    } finally {
      say("unwinding", depth);
    }
  }

  @SuppressWarnings("finally")
  static int nested(int n) {
    int progress = 0;
    for (int i = 0; i < 4; i++) {
      try {
        try {
          progress += 1;
          if (i == n) continue;
          progress += 10 / (i - 1);
          if (i == 2) deep(0);
          if (i == 3) return progress;
        } catch (Failure e) {
          progress += e.code;
          throw new IllegalStateException("wrapped", e);
        } finally {
          progress *= 2;
        }
      } catch (ArithmeticException | IllegalStateException e) {
        progress += e.getCause() == null ? 100 : 1000;
      } finally {
        if (n == 0 && i == 2) return -progress;
      }
    }
    return progress;
  }

  static int fault(int kind, int[] array, Object object) {
    switch (kind) {
      case 0: return nothing.count;
      case 1: return array[3];
      case 2: return array[-1] = 1;
      case 3: return new int[kind - 5].length;
      case 4: return ((Handlers) object).count;
      case 5: return (int) (1L % (kind - 5));
      case 6: throw null;
      case 7: synchronized (nothing) { return 1; }
      case 8: return new int[0][-4].length;
      case 9: return ((Absent) (Object) nothing).answer();
      case 10: return ((long[]) (Object) array).length;
      case 11: System.arraycopy(array, 1, array, 0, 3); return 0;
      case 12: System.arraycopy(array, 0, array, Integer.MAX_VALUE, 2); return 0;
      case 13: return ((Absent) object).answer();
      case 14: return "abc".charAt(3);
      default: return nothing.locked(1);
    }
  }

  synchronized int locked(int n) {
    count++;
    return 6 / n;
  }

  static synchronized void lockedClass(Handlers other) {
    synchronized (other) {
      other.locked(0);
    }
  }

  public static void main(String[] arguments) throws Exception {
    try {
      deep(2);
    } catch (Failure e) {
      say("caught", e.code);
    }
    for (int n = 0; n < 4; n++) say("nested", nested(n));
    for (int kind = 0; kind < 16; kind++) {
      try {
        say("returned", fault(kind, new int[3], "text"));
      } catch (RuntimeException e) {
        System.out.println(kind + " " + e.getClass().getName());
        if (kind == 1 || kind == 3 || kind == 5 || kind == 8) System.out.println(e);
      }
    }
    try (Resource first = new Resource(1); Resource second = new Resource(2)) {
      throw new Failure(first.id + second.id);
    } catch (Failure e) {
      say("suppressed by " + e.code, ((Failure) e.getSuppressed()[0]).code);
    }
    Handlers shared = new Handlers();
    try {
      lockedClass(shared);
    } catch (ArithmeticException e) {
      say("locked", shared.locked(2) + shared.count);
    }
  }
}
