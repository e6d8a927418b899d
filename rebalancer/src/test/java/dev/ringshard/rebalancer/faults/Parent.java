package dev.ringshard.rebalancer.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Login;
import dev.ringshard.jdbc.ShardUrl;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.net.URL;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.function.Consumer;

/** A {@link Child}'s side of its link to the test. */
final class Parent {

    static final String NAME = "FAULTS_NAME";
    static final String URL = "FAULTS_URL_";
    static final String USERNAME = "FAULTS_USERNAME";
    static final String PASSWORD = "FAULTS_PASSWORD";

    private final PrintStream out = System.out;

    /** Sends the log to standard error, since standard output is the link. */
    Parent() {
        System.setOut(System.err);
    }

    Connector connector() {
        Map<String, Login> logins = new HashMap<>();
        for (String shard : Layout.SHARDS) {
            logins.put(
                    shard,
                    new Login(
                            ShardUrl.parse(System.getenv(URL + shard), shard),
                            System.getenv(USERNAME),
                            System.getenv(PASSWORD)));
        }
        Properties driver = new Properties();
        driver.setProperty("ApplicationName", System.getenv(NAME));
        driver.setProperty("sslmode", "disable"); // The proxy reads the messages.
        return new Connector(logins.remove(Connector.HOME), logins, driver);
    }

    void say(String line) {
        out.println(line);
    }

    /** Follows commands, and ends this process when the test's has ended. */
    void obey(Consumer<String> command) {
        new BufferedReader(new InputStreamReader(System.in, UTF_8)).lines().forEach(command);
        Runtime.getRuntime().halt(0);
    }
}
