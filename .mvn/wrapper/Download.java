import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URLConnection;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;

/** Saves a URL to a file if its SHA-512 is the expected one. Arguments: URL, checksum, file. */
final class Download {

    private static final int TIMEOUT_MILLIS = 60_000;

    public static void main(String[] args) throws NoSuchAlgorithmException {
        try {
            byte[] archive = read(args[0]);
            byte[] checksum = MessageDigest.getInstance("SHA-512").digest(archive);
            if (!HexFormat.of().formatHex(checksum).equals(args[1])) {
                throw new IOException("the archive has the wrong checksum");
            }
            Files.write(Path.of(args[2]), archive);
        } catch (IOException | IllegalArgumentException e) {
            System.err.println("Could not fetch Maven: " + e);
            System.err.println("Install Maven 3.10 or newer, or set MVNW_URL to a copy of the archive.");
            System.exit(1);
        }
    }

    private static byte[] read(String url) throws IOException {
        URLConnection connection = URI.create(url).toURL().openConnection();
        connection.setConnectTimeout(TIMEOUT_MILLIS);
        connection.setReadTimeout(TIMEOUT_MILLIS);
        try (InputStream body = connection.getInputStream()) {
            return body.readAllBytes();
        }
    }
}
