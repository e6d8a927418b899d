package dev.ringshard.testkit;

import java.security.SecureRandom;
import java.util.HexFormat;
import org.postgresql.util.PasswordUtil;

/** The two logins. Each has one password for all servers of a JVM, as shards usually do. */
enum Role {
    SUPERUSER("postgres"),
    APP("app");

    private final String username;
    private final String password;

    Role(String username) {
        byte[] secret = new byte[16];
        new SecureRandom().nextBytes(secret);
        this.username = username;
        this.password = HexFormat.of().formatHex(secret);
    }

    String username() {
        return username;
    }

    String password() {
        return password;
    }

    /**
     * Returns SQL that stores the password with one round of SCRAM's hash. The usual 4,096 cost a young JVM milliseconds
     * for each connection, and protect only passwords that can be guessed.
     */
    String quickLogin() {
        byte[] salt = new byte[16];
        new SecureRandom().nextBytes(salt);
        return "ALTER ROLE %s PASSWORD '%s'"
                .formatted(username, PasswordUtil.encodeScramSha256(password.toCharArray(), 1, salt));
    }
}
