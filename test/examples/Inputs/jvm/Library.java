import java.util.*;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;

/** Parts of the JDK that work through a patch or a stand-in. */
public class Library {
  enum Day { MONDAY, TUESDAY, SUNDAY }

  static void say(Object value) { System.out.println(value); }

  public static void main(String[] arguments) {
    say(List.of("a", "bb", "cc").stream().filter(s -> s.length() > 1).toList());
    say(Arrays.asList(Day.values()).stream().map(Day::name).collect(Collectors.joining("+")));
    Object[] nested = {new int[][] {{1, 2}, {}}, new boolean[1], null, "text"};
    say(Arrays.deepToString(nested) + Arrays.deepHashCode(nested));
    AtomicReference<String> cell = new AtomicReference<>("x");
    say(cell.compareAndSet("y", "z") + cell.updateAndGet(s -> s + "!"));
    say(new StringBuffer("ab").append(1).reverse() + " " + (new String("ab").intern() == "ab"));
    say(Comparable.class.isInstance(Day.SUNDAY) + " " + Number.class.isInstance("") + Object.class.isInstance(nested));
  }
}
