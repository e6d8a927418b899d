package dev.ringshard.rebalancer.service;

import dev.ringshard.rebalancer.actuator.WebApp;
import dev.ringshard.testkit.Database;
import java.util.ArrayList;
import java.util.List;

/** Starts the service for the tests of other packages. */
public final class ServiceApp {

    private ServiceApp() {}

    /** Runs the {@code fork} command, and returns its exit status. */
    public static int runFork(Database home, String... arguments) {
        List<String> all = new ArrayList<>(List.of(
                "--spring.datasource.url=" + home.url(),
                "--spring.datasource.username=" + home.username(),
                "--spring.datasource.password=" + home.password()));
        all.addAll(List.of(arguments));
        return ForkCommand.run(all, System.out, System.err);
    }

    public static WebApp start(Database home, String... settings) {
        return WebApp.start(RebalancerService.application(), home, settings);
    }
}
