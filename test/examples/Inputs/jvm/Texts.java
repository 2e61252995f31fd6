/** The stand-ins for strings, and numbers as text. */
public class Texts {
  static void say(String text) { System.out.println(text); }

  public static void main(String[] arguments) {
    String text = "  Hello, wide world,, ";
    say(text.trim().toUpperCase() + text.indexOf("wor") + text.lastIndexOf('l') + text.strip().endsWith(",,"));
    say(String.join("|", text.split(",")) + String.join("|", "a.b..".split("\\.")) + "abc".split("").length);
    say(text.replace("l", "LL").replace('o', '0') + "ab".replace("", "-") + "ab".repeat(2).compareTo("abb"));
    say("\u00e9\u20ac\ud83d\ude00 " + "\u20ac\0".hashCode() + (text.substring(2, 7).hashCode() == "Hello".hashCode()));
    StringBuilder builder = new StringBuilder("abc").append(Long.MIN_VALUE).append('!').append(true);
    say(builder.reverse().insert(1, 42).deleteCharAt(0).delete(8, 99).append((String) null).toString());
    for (String number : new String[] {"-2147483648", "+17", "2147483648", "-", "1x"}) {
      try {
        say(Integer.toHexString(Integer.parseInt(number)) + " " + Long.toString(Long.parseLong(number), 3));
      } catch (NumberFormatException e) {
        say(e.getMessage());
      }
    }
    for (double number : new double[] {0.1 + 0.2, -1e7, 1234567.5, 0.001, 9.5e-4, 100, -0.0, 0 / 0.0}) {
      say(number + " " + (float) number);
    }
    say(String.format("%5d|%-4s|%04x|%08.2f|%.0f|%b%%%n", -42, "ab", 255, -9.995, 0.5, null));
    say(String.format("%,d|%+05d|% d|%2$o|%.2S|%c|%x", -1234567L, 8, 3, "abc", 'q', (byte) -1));
    say(String.format("%e|%.1e|%,.1f|%10.3f|%.2E|%.2f", 0.0, 9.96, 999999.96, -0.0004, 1.5e-120, 0.005));
  }
}
