package dev.ringshard.testkit;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** A server that runs on this machine, under a {@link Supervisor}. */
final class LocalProcess implements ServerProcess {

    private static final Duration START_TIMEOUT = Duration.ofMinutes(2);
    private static final int ATTEMPTS = 20;
    private static final int LOCK_FILE_STATUS_LINE = 7;

    private final Supervisor supervisor;
    private final Path binaries;
    private int port;
    private long pid;

    private LocalProcess(Path binaries) {
        this.supervisor = Supervisor.start();
        this.binaries = binaries;
    }

    static LocalProcess start(Path binaries, Map<String, String> settings) {
        return start(binaries, server -> {
            server.initialize();
            server.configure(settings);
        });
    }

    @Override
    public ServerProcess startStandby(Replication primary) {
        return start(binaries, standby -> {
            standby.append("backup_label", primary.backUp(() -> standby.supervisor.ask("copy " + dataFile(""))));
            standby.append("postgresql.auto.conf", """
                    primary_conninfo = '%s'
                    synchronous_standby_names = ''
                    wal_retrieve_retry_interval = '100ms'
                    """.formatted(primary.address()));
        });
    }

    @Override
    public void replaceData(ServerProcess standby) {
        if (!supervisor.ask("restore " + ((LocalProcess) standby).dataFile("")).equals("ok")) {
            throw new TestkitException("Could not restore PostgreSQL's data:\n" + supervisor.log());
        }
    }

    private static LocalProcess start(Path binaries, Consumer<LocalProcess> makeData) {
        LocalProcess server = new LocalProcess(binaries);
        try {
            server.supervisor.ask("binaries " + binaries);
            makeData.accept(server);
            // Another process may take the port before the server has bound it.
            server.launch("Address already in use", () -> server.port = Loopback.freePort());
            return server;
        } catch (RuntimeException e) {
            server.destroy();
            throw e;
        }
    }

    // Copying a template would be faster, but would give all servers one system identifier.
    private void initialize() {
        if (!supervisor.ask("init " + Role.SUPERUSER.password()).equals("ok")) {
            throw new TestkitException("initdb from " + binaries
                    + " failed. Under root it runs as nobody, who must be able to read that folder.\n"
                    + supervisor.log());
        }
    }

    private void configure(Map<String, String> settings) {
        Map<String, String> all = new LinkedHashMap<>();
        all.put("listen_addresses", Loopback.ADDRESS);
        all.put("unix_socket_directories", "");
        // The default leaves files in /dev/shm after a kill.
        all.put("dynamic_shared_memory_type", "mmap");
        all.putAll(settings);
        List<String> lines = all.entrySet().stream()
                .map(setting -> setting.getKey() + " = '"
                        + setting.getValue().replace("\\", "\\\\").replace("'", "''") + "'")
                .toList();
        append("postgresql.conf", String.join("\n", lines) + "\n");
    }

    private void append(String file, String text) {
        try {
            Files.writeString(dataFile(file), text, StandardOpenOption.APPEND);
        } catch (IOException e) {
            throw new TestkitException("Could not configure PostgreSQL", e);
        }
    }

    private void launch(String passingFailure, Runnable beforeAttempt) {
        for (int attempt = 1; ; attempt++) {
            beforeAttempt.run();
            pid = Long.parseLong(supervisor.ask("start " + port));
            if (becomesReady()) {
                return;
            }
            String log = supervisor.log();
            if (attempt == ATTEMPTS || !log.contains(passingFailure)) {
                throw new TestkitException("PostgreSQL did not start on port " + port + ":\n" + log);
            }
        }
    }

    private boolean becomesReady() {
        long began = System.nanoTime();
        while (isRunning()) {
            if (reportsReady()) {
                return true;
            }
            if (System.nanoTime() - began > START_TIMEOUT.toNanos()) {
                throw new TestkitException(
                        "PostgreSQL was not ready after " + START_TIMEOUT.toSeconds() + " s:\n" + supervisor.log());
            }
        }
        return false;
    }

    private boolean isRunning() {
        return supervisor.ask("poll").equals("running");
    }

    // The lock file, unlike a trial connection, cannot be answered by another server that took the port.
    private boolean reportsReady() {
        try {
            List<String> lines = Files.readAllLines(dataFile("postmaster.pid"));
            return lines.size() > LOCK_FILE_STATUS_LINE
                    && lines.getFirst().equals(Long.toString(pid))
                    && lines.get(LOCK_FILE_STATUS_LINE).startsWith("ready");
        } catch (NoSuchFileException e) {
            return false;
        } catch (IOException e) {
            throw new TestkitException("Could not read PostgreSQL's lock file", e);
        }
    }

    private Path dataFile(String name) {
        return supervisor.folder().resolve("data").resolve(name);
    }

    @Override
    public int port() {
        return port;
    }

    @Override
    public void kill() {
        Optional<ProcessHandle> postmaster = ProcessHandle.of(pid);
        if (isRunning()) {
            // Frozen, the postmaster can neither fork a backend that we would miss nor begin a crash recovery.
            supervisor.ask("freeze");
            postmaster.stream().flatMap(ProcessHandle::descendants).forEach(ProcessHandle::destroyForcibly);
            supervisor.ask("kill");
        }
    }

    @Override
    public void freeze() {
        if (isRunning()) {
            // The postmaster is stopped first, so that it forks no backend after the children are listed.
            supervisor.ask("freeze");
            String childPids = ProcessHandle.of(pid).stream()
                    .flatMap(ProcessHandle::descendants)
                    .map(child -> Long.toString(child.pid()))
                    .collect(Collectors.joining(" "));
            supervisor.ask("freeze-children " + childPids);
        }
    }

    @Override
    public void thaw() {
        if (isRunning()) {
            supervisor.ask("thaw");
        }
    }

    @Override
    public void recover() {
        // Killed backends take a moment to let go of the shared memory.
        launch("is still in use", () -> {});
    }

    @Override
    public void destroy() {
        supervisor.close();
    }
}
