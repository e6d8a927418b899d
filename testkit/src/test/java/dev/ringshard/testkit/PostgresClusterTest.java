package dev.ringshard.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PostgresClusterTest {

    @Test
    void closingLeavesNothingOfRunningOrKilledServers() throws SQLException {
        List<ProcessHandle> before = descendants();
        PostgresCluster cluster = PostgresCluster.start(2);
        List<Path> folders = List.of(Queries.folderOf(cluster.server(0)), Queries.folderOf(cluster.server(1)));
        cluster.server(1).kill();

        cluster.close();
        cluster.close();

        assertThat(folders).allSatisfy(folder -> assertThat(folder).doesNotExist());
        assertThat(servers(descendants())).isSubsetOf(before);
        assertThatThrownBy(cluster.server(0)::restart).hasMessageContaining("closed");
    }

    @Test
    void aKilledJvmLeavesNeitherServersNorEmbeddedBinaries() throws IOException {
        Process jvm = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-cp",
                        System.getProperty("java.class.path"),
                        ForgetfulProgram.class.getName())
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        List<Path> folders;
        List<ProcessHandle> processes;
        try {
            folders = jvm.inputReader(UTF_8).lines().limit(2).map(Path::of).toList();
            processes = servers(jvm.descendants().toList());
            assertThat(folders).hasSize(2).allMatch(Files::isDirectory);
            assertThat(processes).isNotEmpty();
        } finally {
            jvm.toHandle().destroyForcibly();
        }

        await().atMost(Duration.ofSeconds(30)).untilAsserted(() -> {
            assertThat(folders).noneMatch(Files::exists);
            assertThat(processes).noneMatch(ProcessHandle::isAlive);
        });
    }

    @Test
    void aBadSettingFailsWithTheServersLog() {
        List<ProcessHandle> before = descendants();

        assertThatThrownBy(PostgresCluster.builder().setting("no_such_setting", "1")::start)
                .isInstanceOf(TestkitException.class)
                .hasMessageContaining("unrecognized configuration parameter \"no_such_setting\"");
        assertThat(servers(descendants())).isSubsetOf(before);
    }

    @Test
    void refusesWhatCannotWork(@TempDir Path empty) {
        assertThatThrownBy(() -> PostgresCluster.start(0)).hasMessageContaining("at least one server");
        assertThatThrownBy(() -> PostgresCluster.builder().setting("Listen_Addresses", "127.0.0.2"))
                .hasMessageContaining("loopback");
        assertThatThrownBy(PostgresCluster.builder().binaries(empty)::start).hasMessageContaining("no working initdb");
    }

    private static List<ProcessHandle> descendants() {
        return ProcessHandle.current().descendants().toList();
    }

    private static List<ProcessHandle> servers(List<ProcessHandle> processes) {
        return processes.stream()
                .filter(process -> process.info().commandLine().orElse("").contains("postgres -D /"))
                .toList();
    }

    /** Prints its folders, never closes its cluster, and waits to be killed. */
    static final class ForgetfulProgram {

        private ForgetfulProgram() {}

        public static void main(String[] args) throws IOException, SQLException {
            PostgresCluster cluster =
                    PostgresCluster.builder().embedded().durable(false).start();
            System.out.println(Queries.folderOf(cluster.server(0)));
            System.out.println(EmbeddedBinaries.folder().getParent().getParent());
            System.in.readAllBytes();
        }
    }
}
