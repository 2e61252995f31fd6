package java.lang;

/** The boxes that Java requires to be shared. They are made at compile time. */
@SuppressWarnings("removal")
final class Boxes {
  private Boxes() {}

  static final class Integers {
    static final Integer[] SMALL = new Integer[256];

    static {
      for (int i = 0; i < 256; i++) SMALL[i] = new Integer(i - 128);
    }
  }

  static final class Longs {
    static final Long[] SMALL = new Long[256];

    static {
      for (int i = 0; i < 256; i++) SMALL[i] = new Long(i - 128);
    }
  }
}
