import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.EnumMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;

/** A discrete-event simulation of a clinic whose wards fill up and run out of drugs. One unit of n is one patient. */
public final class Clinic {
  static final int[] MINUTES_BETWEEN_ARRIVALS = {1, 1, 2, 2, 3, 5, 8, 13};
  static final int[] DOSE_BY_DECADE = {1, 2, 3, 3, 3, 4, 4, 2, 2};

  enum Urgency { CRITICAL, URGENT, ROUTINE }

  enum Department {
    TRIAGE(2, 6) {
      @Override Department after(Patient p) { return p.urgency == Urgency.ROUTINE ? PHARMACY : IMAGING; }
    },
    IMAGING(2, 14) {
      @Override Department after(Patient p) { return p.urgency == Urgency.CRITICAL ? SURGERY : PHARMACY; }
    },
    SURGERY(1, 40) {
      @Override Department after(Patient p) { return PHARMACY; }
    },
    PHARMACY(1, 4) {
      @Override Department after(Patient p) { return null; }
    };

    final int staff, minutes;

    Department(int staff, int minutes) {
      this.staff = staff;
      this.minutes = minutes;
    }

    /** Where the patient goes next, or null for home. */
    abstract Department after(Patient p);
  }

  static class ClinicException extends Exception {
    ClinicException(String message) { super(message); }
  }

  static final class WardFull extends ClinicException {
    final Department department;

    WardFull(Department department) {
      super("ward full");
      this.department = department;
    }
  }

  static final class OutOfStock extends ClinicException {
    final int missing;

    OutOfStock(int missing) {
      super("out of stock");
      this.missing = missing;
    }
  }

  static final class Dice {
    private long state = 2463534242L;

    int below(int bound) {
      state = state * 6364136223846793005L + 1442695040888963407L;
      return (int) (state >>> 33) % bound;
    }
  }

  record Patient(int age, Urgency urgency) {}

  /** What is known of one patient's stay. Equal patients have charts of their own. */
  static final class Chart {
    final long admitted;
    final List<Department> visits = new ArrayList<>();

    Chart(long admitted) { this.admitted = admitted; }
  }

  interface Action {
    void perform() throws ClinicException;
  }

  record Event(long time, long serial, Patient patient, Action action) {}

  static final class Stock {
    private int doses = 40;

    synchronized void take(int wanted) throws OutOfStock {
      if (wanted > doses) throw new OutOfStock(wanted - doses);
      doses -= wanted;
    }

    synchronized void deliver(int more) { doses += more; }
  }

  final class Ward {
    static final int SEATS = 3;
    final Department department;
    final Deque<Patient> waiting = new ArrayDeque<>();
    int busy;

    Ward(Department department) { this.department = department; }

    void admit(Patient patient) throws WardFull {
      if (busy < department.staff) begin(patient);
      else if (waiting.size() >= SEATS) throw new WardFull(department);
      else if (patient.urgency == Urgency.CRITICAL) waiting.addFirst(patient);
      else waiting.addLast(patient);
    }

    private void begin(Patient patient) {
      busy++;
      schedule(1 + dice.below(2 * department.minutes), patient, () -> finish(patient));
    }

    private void finish(Patient patient) throws ClinicException {
      try {
        charts.get(patient).visits.add(department);
        if (department == Department.PHARMACY) dispense(patient);
        Department next = department.after(patient);
        if (next == null) discharge(patient);
        else wards.get(next).admit(patient);
      } finally {
        busy--;
        if (!waiting.isEmpty()) begin(waiting.removeFirst());
      }
    }
  }

  private final Dice dice = new Dice();
  private final Stock stock = new Stock();
  private final Map<Department, Ward> wards = new EnumMap<>(Department.class);
  private final Map<Patient, Chart> charts = new IdentityHashMap<>();
  private final PriorityQueue<Event> agenda =
      new PriorityQueue<>(Comparator.comparingLong(Event::time).thenComparingLong(Event::serial));
  private long now, serial, checksum;

  Clinic() {
    for (Department department : Department.values()) wards.put(department, new Ward(department));
  }

  void note(long value) { checksum = 31 * checksum + value; }

  void schedule(int delay, Patient patient, Action action) {
    agenda.add(new Event(now + delay, serial++, patient, action));
  }

  void expect(long patients) {
    if (patients == 0) return;
    Urgency urgency = Urgency.values()[Math.min(dice.below(7), 2)];
    Patient patient = new Patient(dice.below(100), urgency);
    schedule(MINUTES_BETWEEN_ARRIVALS[dice.below(8)], patient, () -> {
      expect(patients - 1);
      charts.put(patient, new Chart(now));
      wards.get(Department.TRIAGE).admit(patient);
    });
  }

  static int doseFor(Patient patient) {
    try {
      return DOSE_BY_DECADE[patient.age / 10];
    } catch (ArrayIndexOutOfBoundsException beyondTheTable) {
      return 1;
    }
  }

  void dispense(Patient patient) throws OutOfStock {
    try {
      stock.take(doseFor(patient));
    } catch (OutOfStock e) {
      schedule(5, null, () -> stock.deliver(30 + e.missing));
      throw e;
    }
  }

  void discharge(Patient patient) {
    Chart chart = charts.remove(patient);
    for (Department visit : chart.visits) note(visit.ordinal());
    try {
      note((now - chart.admitted) / chart.visits.size());
    } catch (ArithmeticException neverSeen) {
      note(-1);
    }
  }

  long simulate(long patients) {
    expect(patients);
    for (Event event; (event = agenda.poll()) != null; ) {
      now = event.time;
      try {
        event.action.perform();
      } catch (WardFull e) {
        note(e.department.name().hashCode());
        discharge(event.patient);
      } catch (ClinicException e) {
        note(e.getMessage().length());
        discharge(event.patient);
      }
    }
    if (!charts.isEmpty()) throw new IllegalStateException(charts.size() + " patients were forgotten");
    return checksum + now;
  }

  public static long run(long n) { return new Clinic().simulate(n); }
}
