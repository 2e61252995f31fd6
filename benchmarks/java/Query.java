import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Parses and runs queries, some of them faulty, over a table with nulls. One unit of n is one query. */
public final class Query {
  static final String[] CITIES = {"Oslo", "Lima", "Pune", "Kobe", "Graz"};
  static final List<String> COLUMNS = List.of("id", "city", "price", "count", "rebate");
  static final String[] TEMPLATES = {
    "sum price * count by city where price > ?",
    "max price / count by city where id < ? * 2",
    "sum price - rebate by count where ( price + id ) > ?",
    "min id + ? by city where count = 3",
    "max city + 1 by count where id < ?",
    "sum weight by city where id > ?",
    "mean price by city where id > ?",
    "sum price by city where id > ? +",
  };

  static final class QueryException extends RuntimeException {
    QueryException(String message, Throwable cause) { super(message, cause); }
  }

  enum Operator {
    LESS("<", 1), GREATER(">", 1), EQUAL("=", 1), PLUS("+", 2), MINUS("-", 2), TIMES("*", 3), OVER("/", 3);

    static final Map<String, Operator> BY_SYMBOL = new HashMap<>();

    static {
      for (Operator operator : values()) BY_SYMBOL.put(operator.symbol, operator);
    }

    final String symbol;
    final int precedence;

    Operator(String symbol, int precedence) {
      this.symbol = symbol;
      this.precedence = precedence;
    }

    Object apply(int a, int b) {
      return switch (this) {
        case LESS -> a < b;
        case GREATER -> a > b;
        case EQUAL -> a == b;
        case PLUS -> a + b;
        case MINUS -> a - b;
        case TIMES -> Math.multiplyExact(a, b);
        case OVER -> a / b;
      };
    }
  }

  interface Fold {
    int combine(int a, int b);
  }

  static final Map<String, Fold> FOLDS = Map.of("sum", Integer::sum, "min", Math::min, "max", Math::max);

  interface Expression {
    Object on(Object[] row);
  }

  record Literal(Integer value) implements Expression {
    public Object on(Object[] row) { return value; }
  }

  record Column(int index) implements Expression {
    public Object on(Object[] row) { return row[index]; }
  }

  record Binary(Operator operator, Expression left, Expression right) implements Expression {
    public Object on(Object[] row) { return operator.apply((Integer) left.on(row), (Integer) right.on(row)); }
  }

  record Plan(Fold fold, Expression value, Expression key, Expression condition) {}

  static final class Parser {
    private final String[] words;
    private int next;

    Parser(String text) { words = text.split(" "); }

    Plan plan() {
      try {
        Fold fold = FOLDS.get(words[next++]);
        if (fold == null) throw new QueryException("no such fold: " + words[0], null);
        return new Plan(fold, expression(1), clause("by"), clause("where"));
      } catch (ArrayIndexOutOfBoundsException | NumberFormatException e) {
        throw new QueryException("syntax error at word " + next, e);
      }
    }

    private Expression clause(String keyword) {
      expect(keyword);
      return expression(1);
    }

    private void expect(String word) {
      if (!words[next++].equals(word)) throw new QueryException("expected " + word, null);
    }

    private Expression expression(int precedence) {
      Expression left = operand();
      while (next < words.length) {
        Operator operator = Operator.BY_SYMBOL.get(words[next]);
        if (operator == null || operator.precedence < precedence) break;
        next++;
        left = new Binary(operator, left, expression(operator.precedence + 1));
      }
      return left;
    }

    private Expression operand() {
      String word = words[next++];
      if (word.equals("(")) {
        Expression inner = expression(1);
        expect(")");
        return inner;
      }
      int column = COLUMNS.indexOf(word);
      return column >= 0 ? new Column(column) : new Literal(Integer.parseInt(word));
    }
  }

  static final class Table {
    final List<Object[]> rows = new ArrayList<>();
    int openCursors;

    Table(int size) {
      for (int id = 0; id < size; id++) {
        Integer rebate = id % 41 == 7 ? null : id % 9;
        rows.add(new Object[] {id, CITIES[id * 7 % CITIES.length], id * 37 % 250, (id * 11 + 1) % 23, rebate});
      }
    }
  }

  /** The rows of a table that meet a condition. */
  static final class Cursor implements AutoCloseable {
    private final Table table;
    private final Iterator<Object[]> rows;
    private final Expression condition;

    Cursor(Table table, Expression condition) {
      this.table = table;
      this.rows = table.rows.iterator();
      this.condition = condition;
      table.openCursors++;
    }

    Object[] fetch() {
      while (rows.hasNext()) {
        Object[] row = rows.next();
        if ((Boolean) condition.on(row)) return row;
      }
      return null;
    }

    @Override public void close() { table.openCursors--; }
  }

  private final Table table = new Table(120);
  private final Map<Object[], Integer> faultsByRow = new IdentityHashMap<>();
  private long rowsRead;

  Map<Object, Integer> execute(Plan plan) {
    Map<Object, Integer> groups = new HashMap<>();
    synchronized (table) {
      try (Cursor cursor = new Cursor(table, plan.condition)) {
        for (Object[] row; (row = cursor.fetch()) != null; ) {
          try {
            groups.merge(plan.key.on(row), (Integer) plan.value.on(row), plan.fold::combine);
          } catch (ArithmeticException | NullPointerException e) {
            faultsByRow.merge(row, 1, Integer::sum);
          } catch (ClassCastException e) {
            throw new QueryException("type error in row " + row[0], e);
          } finally {
            rowsRead++;
          }
        }
      }
    }
    return groups;
  }

  static long digestOfTopThree(Map<Object, Integer> groups) {
    List<Map.Entry<Object, Integer>> ranking = new ArrayList<>(groups.entrySet());
    ranking.sort(Map.Entry.<Object, Integer>comparingByValue().reversed()
        .thenComparingInt(group -> group.getKey().hashCode()));
    long digest = 0;
    for (Map.Entry<Object, Integer> group : ranking.subList(0, Math.min(3, ranking.size()))) {
      digest = 31 * digest + group.hashCode();
    }
    return digest;
  }

  public static long run(long n) {
    Query engine = new Query();
    Map<String, Integer> complaints = new TreeMap<>();
    long checksum = 0;
    for (long i = 0; i < n; i++) {
      String text = TEMPLATES[(int) (i % TEMPLATES.length)].replace("?", Long.toString(i * 13 % 101));
      try {
        checksum = 31 * checksum + digestOfTopThree(engine.execute(new Parser(text).plan()));
      } catch (QueryException e) {
        complaints.merge(e.getMessage(), e.getCause() == null ? 1 : 2, Integer::sum);
      }
    }
    for (Object[] row : engine.table.rows) checksum = 3 * checksum + engine.faultsByRow.getOrDefault(row, 0);
    return checksum + complaints.toString().hashCode() + engine.rowsRead + engine.table.openCursors;
  }
}
