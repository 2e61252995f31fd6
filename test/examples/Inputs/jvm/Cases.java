/** Entries for the tests of errors and of what is emitted. Each is on one line. */
public class Cases {
  static class Key { public int hashCode() { return 1; } }
  static class Bystander { public int hashCode() { return 2; } }

  static Object kept;

  static int divide(int n) { return 12 / n; }
  static int guarded(int n) { try { return divide(n); } catch (ArithmeticException e) { return 0; } }
  static int hashed(int n) { kept = new Bystander(); Object key = new Key(); return key.hashCode(); }
  static int uncaught(int n) { throw new IllegalStateException(); }
  static int miscast(int n) { return ((String) (n == 0 ? new Object() : "")).length(); }
  static int threaded(int n) { if (n == 0) Thread.yield(); return n; }
  static boolean reading(int n) { return new java.io.File("").exists(); }
  static int reflective(int n) { return Cases.class.getMethods().length; }
  static boolean ambiguous(int n) { return (n == 0 ? new String[0] : new Object[0]) instanceof String[]; }
  static boolean arrayClass(int n) { return new int[n].getClass().isArray(); }
  static String named(int n) { return ""; }
  static void overflowing() { try { divide(1); throw new Error(); } catch (StackOverflowError e) {} }
}
