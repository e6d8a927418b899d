package dev.ringshard.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Talks to one run of {@code supervisor.sh}, which outlives the JVM just long enough to clean up after it. */
final class Supervisor {

    private static final String NOBODY = "65534";

    private final Process process;
    private final Writer commands;
    private final BufferedReader answers;
    private final Path folder;

    private Supervisor(Process process) throws IOException {
        this.process = process;
        this.commands = process.outputWriter(UTF_8);
        this.answers = process.inputReader(UTF_8);
        String created = answers.readLine();
        if (created == null) {
            throw new IOException(new String(process.getErrorStream().readAllBytes(), UTF_8).strip());
        }
        this.folder = Path.of(created);
    }

    static Supervisor start() {
        if (Programs.onPath("sh").isEmpty()) {
            throw new TestkitException("Local PostgreSQL servers need a POSIX shell. On Windows, run under WSL or"
                    + " use PostgresCluster.builder().testcontainers(image).");
        }
        String temp = new File(System.getProperty("java.io.tmpdir")).getAbsolutePath();
        List<String> command = new ArrayList<>();
        // In a session of its own it survives a signal to the JVM's whole process group.
        Programs.onPath("setsid").ifPresent(setsid -> command.add(setsid.toString()));
        command.addAll(withoutRoot());
        try (InputStream script = Objects.requireNonNull(Supervisor.class.getResourceAsStream("supervisor.sh"))) {
            command.addAll(List.of("sh", "-c", new String(script.readAllBytes(), UTF_8), "ringshard-testkit", temp));
            ProcessBuilder builder = new ProcessBuilder(command).directory(new File("/"));
            // The user's PGDATA, PGPORT and the like are meant for another server.
            builder.environment().keySet().removeIf(name -> name.startsWith("PG"));
            builder.environment().put("LC_ALL", "C");
            return new Supervisor(builder.start());
        } catch (IOException e) {
            throw new TestkitException(
                    "Could not create a server's folder in " + temp
                            + ". Point java.io.tmpdir at a folder that every user may write to",
                    e);
        }
    }

    private static List<String> withoutRoot() {
        if (!Programs.output("id", "-u").orElse("").equals("0")) {
            return List.of();
        }
        Path setpriv = Programs.onPath("setpriv")
                .orElseThrow(() -> new TestkitException("PostgreSQL does not run as root, and setpriv is not on the"
                        + " PATH. Install util-linux, or run the tests as an ordinary user."));
        return List.of(setpriv.toString(), "--reuid=" + NOBODY, "--regid=" + NOBODY, "--clear-groups");
    }

    Path folder() {
        return folder;
    }

    String ask(String command) {
        try {
            commands.write(command + "\n");
            commands.flush();
            String answer = answers.readLine();
            if (answer == null) {
                throw new IOException("it has ended");
            }
            return answer;
        } catch (IOException e) {
            throw new TestkitException("Lost the supervisor of " + folder, e);
        }
    }

    /** Returns what was printed since the server was last started. */
    String log() {
        try {
            return new String(Files.readAllBytes(folder.resolve("log")), UTF_8);
        } catch (IOException e) {
            throw new TestkitException("Could not read the log in " + folder, e);
        }
    }

    /** Returns once the server has ended and the folder is gone. */
    void close() {
        try {
            commands.close();
        } catch (IOException e) {
            throw new TestkitException("Lost the supervisor of " + folder, e);
        }
        process.onExit().join();
    }
}
