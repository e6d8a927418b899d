package dev.ringshard.testkit;

import com.github.dockerjava.api.command.WaitContainerResultCallback;
import com.github.dockerjava.api.model.ExposedPort;
import com.github.dockerjava.api.model.PortBinding;
import com.github.dockerjava.api.model.Ports;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.testcontainers.containers.wait.strategy.Wait;
import org.testcontainers.postgresql.PostgreSQLContainer;
import org.testcontainers.utility.DockerImageName;

/** A server in a container. No other class may mention Testcontainers, which is an optional dependency. */
final class ContainerProcess implements ServerProcess {

    private final PostgreSQLContainer container;
    private final int port;

    private ContainerProcess(PostgreSQLContainer container, int port) {
        this.container = container;
        this.port = port;
    }

    static ServerProcess start(String image, Map<String, String> settings) {
        List<String> command = new ArrayList<>(List.of("postgres"));
        settings.forEach((name, value) -> command.addAll(List.of("-c", name + "=" + value)));
        // A port of Docker's choosing would change at a restart, and be open on every address.
        int port = Loopback.freePort();
        PortBinding binding = new PortBinding(
                Ports.Binding.bindIpAndPort(Loopback.ADDRESS, port),
                ExposedPort.tcp(PostgreSQLContainer.POSTGRESQL_PORT));
        PostgreSQLContainer container = new PostgreSQLContainer(
                        DockerImageName.parse(image).asCompatibleSubstituteFor("postgres"))
                .withDatabaseName("postgres")
                .withUsername(Role.SUPERUSER.username())
                .withPassword(Role.SUPERUSER.password())
                .withEnv("POSTGRES_INITDB_ARGS", "--encoding=UTF8 --locale=C")
                .withCommand(command.toArray(String[]::new))
                .withCreateContainerCmdModifier(
                        create -> Objects.requireNonNull(create.getHostConfig()).withPortBindings(binding));
        container.start();
        return new ContainerProcess(container, port);
    }

    @Override
    public int port() {
        return port;
    }

    @Override
    public void kill() {
        if (container.isRunning()) {
            String id = container.getContainerId();
            container.getDockerClient().killContainerCmd(id).exec();
            container
                    .getDockerClient()
                    .waitContainerCmd(id)
                    .exec(new WaitContainerResultCallback())
                    .awaitStatusCode();
        }
    }

    @Override
    public void freeze() {
        if (container.isRunning() && !isPaused()) {
            container
                    .getDockerClient()
                    .pauseContainerCmd(container.getContainerId())
                    .exec();
        }
    }

    @Override
    public void thaw() {
        if (isPaused()) {
            container
                    .getDockerClient()
                    .unpauseContainerCmd(container.getContainerId())
                    .exec();
        }
    }

    private boolean isPaused() {
        return Boolean.TRUE.equals(
                container.getCurrentContainerInfo().getState().getPaused());
    }

    @Override
    public void recover() {
        container
                .getDockerClient()
                .startContainerCmd(container.getContainerId())
                .exec();
        Wait.forSuccessfulCommand("pg_isready --host=" + Loopback.ADDRESS).waitUntilReady(container);
    }

    @Override
    public ServerProcess startStandby(Replication primary) {
        throw new TestkitException("A server in a container can have no standby. Use installed or embedded binaries.");
    }

    @Override
    public void replaceData(ServerProcess standby) {
        throw new TestkitException("A server in a container cannot be restored. Use installed or embedded binaries.");
    }

    @Override
    public void destroy() {
        container.stop();
    }
}
