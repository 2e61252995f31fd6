import java.util.*;

/** The JDK's own maps and sets, with keys that collide enough to make a bin into a tree. */
public class Maps {
  record Key(int id) implements Comparable<Key> {
    public int hashCode() { return id % 2; }
    public int compareTo(Key other) { return id - other.id; }
  }

  public static void main(String[] arguments) {
    Set<Key> colliding = new HashSet<>();
    for (int i = 0; i < 30; i++) colliding.add(new Key(i * 7 % 30));
    colliding.remove(new Key(14));
    Map<Integer, Integer> recent = new LinkedHashMap<>(4, 0.75f, true) {
      protected boolean removeEldestEntry(Map.Entry<Integer, Integer> eldest) { return size() > 3; }
    };
    TreeMap<Integer, Integer> sorted = new TreeMap<>();
    for (Key key : colliding) {
      System.out.print(key.id + " ");
      recent.put(key.id % 5, key.id);
      sorted.put(key.id % 11 * 3, key.id);
    }
    sorted.remove(9);
    System.out.println(recent + " " + sorted + " " + sorted.floorKey(10));
    try {
      sorted.get(null);
    } catch (NullPointerException e) {
      System.out.println("no null keys");
    }
  }
}
