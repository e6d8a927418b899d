package dev.ringshard.sql;

/** The analysis gives up. The message completes the sentence "The statement ...", and never quotes a value. */
public final class Unprovable extends RuntimeException {

    private static final long serialVersionUID = 1;
    private static final int MAX_WORDS = 200_000;

    public Unprovable(String reason) {
        super(reason, null, false, false);
    }

    public static void checkLength(int words) {
        if (words > MAX_WORDS) {
            throw overLimit("has more than " + MAX_WORDS + " tokens");
        }
    }

    public static Unprovable syntax() {
        return new Unprovable("uses syntax that routing cannot analyse");
    }

    /** {@code excess} completes the sentence "The statement ...". */
    public static Unprovable overLimit(String excess) {
        return new Unprovable(excess + ", which is more than routing analyses");
    }
}
