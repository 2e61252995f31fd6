package java.lang;

import java.util.HashMap;

/** The pool of String.intern, which starts with the program's literals. */
final class Interned {
  private static final HashMap<String, String> POOL = new HashMap<>();

  static {
    for (String literal : Machine.literals()) POOL.put(literal, literal);
  }

  private Interned() {}

  static String canonical(String text) {
    String earlier = POOL.putIfAbsent(text, text);
    return earlier == null ? text : earlier;
  }
}
