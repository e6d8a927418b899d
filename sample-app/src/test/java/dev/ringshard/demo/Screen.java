package dev.ringshard.demo;

/** Prints steps and progress. A terminal gets one bar that is redrawn, and a log gets a line for each quarter. */
final class Screen {

    private static final int BAR_WIDTH = 24;
    private static final int LINE_WIDTH = 79;
    private static final long REDRAW_NANOS = 100_000_000;

    @SuppressWarnings("SystemConsoleNull") // Java 25 returns null again when the output is no terminal.
    private final boolean terminal = System.console() != null;

    private final long began = System.nanoTime();
    private int drawn = -1;
    private long drawnAt;

    void step(String text) {
        endBar();
        System.out.printf("%5.1f s  %s%n", (System.nanoTime() - began) / 1e9, text);
    }

    void progress(double percent, String note) {
        int position = (int) (terminal ? percent : percent / 25);
        if (position == drawn && (!terminal || System.nanoTime() - drawnAt < REDRAW_NANOS)) {
            return;
        }
        int filled = (int) (percent * BAR_WIDTH / 100);
        String line = "         [%s%s] %3d%%  %s"
                .formatted("#".repeat(filled), "-".repeat(BAR_WIDTH - filled), (int) percent, note);
        if (terminal) {
            // A line that wrapped could not be redrawn.
            System.out.print("\r" + (line + " ".repeat(LINE_WIDTH)).substring(0, LINE_WIDTH));
            System.out.flush();
        } else {
            System.out.println(line);
        }
        drawn = position;
        drawnAt = System.nanoTime();
    }

    void print(String text) {
        endBar();
        System.out.println();
        System.out.print(text);
    }

    private void endBar() {
        if (terminal && drawn >= 0) {
            System.out.println();
        }
        drawn = -1;
    }
}
