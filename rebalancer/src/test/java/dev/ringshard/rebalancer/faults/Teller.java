package dev.ringshard.rebalancer.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.sql.Connection;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.IntPredicate;

/** Has an application read and post, a statement at a time, and holds each answer against the ledger. */
final class Teller implements AutoCloseable {

    /** Stands for the account of a statement that reads every shard. */
    static final int ALL_ACCOUNTS = -1;

    private static final class Failure extends Exception {

        private static final long serialVersionUID = 1;

        Failure(String answer) {
            super(answer);
        }
    }

    private final String name;
    private final int isolation;
    private final Ledger ledger;
    private final Findings findings;
    private final IntPredicate mayFail;
    private final Socket socket;
    private final BufferedReader answers;

    /** {@code mayFail} accepts the accounts whose server, or whose connections from this application, were hit. */
    Teller(Application application, int isolation, Ledger ledger, Findings findings, IntPredicate mayFail) {
        this.name = application.process().name + " at isolation " + isolation;
        this.isolation = isolation;
        this.ledger = ledger;
        this.findings = findings;
        this.mayFail = mayFail;
        try {
            socket = new Socket(InetAddress.getLoopbackAddress(), application.port());
            socket.setTcpNoDelay(true);
            socket.setSoTimeout((int) Waits.LIMIT.multipliedBy(2).toMillis());
            answers = new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Reads an account twice in one transaction. Returns whether that went without an error. */
    boolean read(int account, Runnable between) {
        try {
            long atStart = ledger.certain(account);
            ask("begin " + isolation);
            check(account, atStart);
            between.run();
            check(account, isolation == Connection.TRANSACTION_REPEATABLE_READ ? atStart : ledger.certain(account));
            ask("commit");
            return true;
        } catch (Failure e) {
            judge(account, e);
            return false;
        }
    }

    /** Counts the accounts on all shards. Returns whether that went without an error. */
    boolean countAccounts() {
        try {
            ask("begin " + isolation);
            String count = ask(Ledger.Step.COUNT + " " + ALL_ACCOUNTS + " 0");
            ask("commit");
            findings.reads.incrementAndGet();
            if (Integer.parseInt(count) != Ledger.ACCOUNTS) {
                findings.add(Findings.Kind.STALE, "%s counted %s accounts".formatted(name, count));
            }
            return true;
        } catch (Failure e) {
            judge(ALL_ACCOUNTS, e);
            return false;
        }
    }

    /** Posts to an account, unless it has a writer. Returns whether the posting was acknowledged. */
    boolean post(int account, Runnable beforeCommit) {
        OptionalLong reserved = ledger.reserve(account);
        if (reserved.isEmpty()) {
            return false;
        }
        long posting = reserved.getAsLong();
        try {
            ask("begin " + isolation);
            if (isolation == Connection.TRANSACTION_NONE) {
                ledger.committing(account, posting);
                change(Ledger.Step.POST, account, posting);
            } else {
                if (posting % 2 == 0) {
                    check(account, posting - 1); // The others begin with a write.
                }
                for (Ledger.Step step : List.of(Ledger.Step.CREDIT, Ledger.Step.ENTER, Ledger.Step.PRUNE)) {
                    change(step, account, posting);
                }
                beforeCommit.run();
                ledger.committing(account, posting);
            }
            ask("commit");
            ledger.settle(account, posting);
            findings.writes.incrementAndGet();
            return true;
        } catch (Failure e) {
            if (ledger.possible(account) == posting) {
                findings.inDoubt.incrementAndGet();
            } else {
                ledger.settle(account, posting - 1);
            }
            judge(account, e);
            return false;
        }
    }

    private void check(int account, long floor) throws Failure {
        String statement = ask(Ledger.Step.READ + " " + account + " 0");
        findings.reads.incrementAndGet();
        if (!ledger.accepts(account, floor, statement)) {
            findings.add(
                    Findings.Kind.STALE,
                    "%s read account %d as '%s', and '%s' was acknowledged before"
                            .formatted(name, account, statement, Ledger.statementAfter(floor)));
        }
    }

    private void change(Ledger.Step step, int account, long posting) throws Failure {
        String count = ask(step + " " + account + " " + posting);
        if (!count.equals("1")) {
            findings.add(
                    Findings.Kind.STALE, "%s: %s changed %s rows of account %d".formatted(name, step, count, account));
        }
    }

    private void judge(int account, Failure failure) {
        if (failure.getMessage().startsWith("lapsed") || mayFail.test(account)) {
            findings.excused.incrementAndGet();
        } else {
            findings.add(Findings.Kind.ERROR, "%s, account %d: %s".formatted(name, account, failure.getMessage()));
        }
    }

    private String ask(String request) throws Failure {
        try {
            socket.getOutputStream().write((request + "\n").getBytes(UTF_8));
            String answer = answers.readLine();
            if (answer == null) {
                throw new IOException(name + " has hung up");
            }
            if (!answer.startsWith("ok ")) {
                throw new Failure(answer);
            }
            return answer.substring("ok ".length());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        try {
            socket.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
