package dev.ringshard.testkit;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.jspecify.annotations.Nullable;
import org.tukaani.xz.XZInputStream;

/**
 * Unpacks Zonky's PostgreSQL build from the class path, once for the JVM. Zonky's own launcher is not used: it trusts
 * every local connection, and its servers outlive a killed JVM.
 */
final class EmbeddedBinaries {

    private static final Set<PosixFilePermission> RUNNABLE = PosixFilePermissions.fromString("rwxr-xr-x");

    private static @Nullable Supervisor keeper;

    private EmbeddedBinaries() {}

    static synchronized Path folder() {
        if (keeper == null) {
            URL archive = archive();
            Supervisor supervisor = Supervisor.start();
            try {
                unpack(archive, supervisor.folder().resolve("postgres"));
            } catch (IOException e) {
                supervisor.close();
                throw new TestkitException("Could not unpack " + archive, e);
            }
            keeper = supervisor;
        }
        return Binaries.checked(keeper.folder().resolve("postgres/bin"));
    }

    private static URL archive() {
        String system = System.getProperty("os.name").startsWith("Mac") ? "darwin" : "linux";
        String processor = switch (System.getProperty("os.arch")) {
            case "amd64" -> "x86_64";
            case "aarch64" -> "arm_64";
            default -> System.getProperty("os.arch");
        };
        String name = "postgres-" + system + "-" + processor + ".txz";
        URL archive = EmbeddedBinaries.class.getResource("/" + name);
        if (archive == null) {
            throw new TestkitException(name + " is not on the class path. Install PostgreSQL, or add the"
                    + " io.zonky.test.postgres:embedded-postgres-binaries-* artifact for this machine.");
        }
        return archive;
    }

    private static void unpack(URL archive, Path target) throws IOException {
        try (InputStream packed = new BufferedInputStream(archive.openStream());
                TarArchiveInputStream tar = new TarArchiveInputStream(new XZInputStream(packed))) {
            for (TarArchiveEntry entry = tar.getNextEntry(); entry != null; entry = tar.getNextEntry()) {
                if (entry.isDirectory()) {
                    continue;
                }
                Path file = entry.resolveIn(target);
                Files.createDirectories(Objects.requireNonNull(file.getParent()));
                if (entry.isSymbolicLink()) {
                    Files.createSymbolicLink(file, Path.of(entry.getLinkName()));
                } else if (entry.isLink()) {
                    Files.createLink(file, target.resolve(entry.getLinkName()));
                } else {
                    Files.copy(tar, file);
                }
            }
        }
        // Under root the supervisor is another user, who has to run these files and later delete them.
        UserPrincipal owner = Files.getOwner(Objects.requireNonNull(target.getParent()));
        try (Stream<Path> files = Files.walk(target)) {
            for (Path file : files.filter(path -> !Files.isSymbolicLink(path)).toList()) {
                Files.setPosixFilePermissions(file, RUNNABLE);
                Files.setOwner(file, owner);
            }
        }
    }
}
