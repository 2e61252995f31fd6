import java.util.*;

/** The JDK's own lists, deques and queues. */
public class Lists {
  public static void main(String[] arguments) {
    Random random = new Random(3);
    List<Integer> list = new ArrayList<>();
    for (int i = 0; i < 40; i++) list.add(random.nextInt(300));
    list.sort(Comparator.<Integer>comparingInt(n -> n % 7).thenComparing(Comparator.reverseOrder()));
    list.removeIf(n -> n % 3 == 0);
    System.out.println(list);
    LinkedList<Integer> linked = new LinkedList<>(list);
    for (Iterator<Integer> each = linked.iterator(); each.hasNext(); ) if (each.next() > 150) each.remove();
    PriorityQueue<Integer> queue = new PriorityQueue<>();
    Deque<Integer> deque = new ArrayDeque<>();
    for (Integer each : linked) queue.add(each);
    while (!queue.isEmpty()) deque.push(queue.poll());
    System.out.println(deque);
    try {
      for (Integer each : list) list.add(each);
    } catch (ConcurrentModificationException e) {
      System.out.println("modified at " + list.size());
    }
    try {
      list.get(99);
    } catch (IndexOutOfBoundsException e) {
      System.out.println(e.getMessage());
    }
    try {
      new ArrayDeque<String>().pop();
    } catch (NoSuchElementException e) {
      System.out.println("empty");
    }
  }
}
