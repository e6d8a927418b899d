package dev.ringshard.rebalancer.service;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Shard;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.rebalancer.repair.Fork;
import dev.ringshard.rebalancer.repair.Rebuild;
import dev.ringshard.spring.ClusterAutoConfiguration;
import java.io.PrintStream;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.boot.Banner;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.NestedExceptionUtils;

/** The {@code fork} subcommand of the rebalancer's jar. */
final class ForkCommand {
    static final String NAME = "fork";

    private static final Pattern SHARD_ARGUMENT = Pattern.compile("([A-Za-z0-9][\\w-]*)=(.*)");
    private static final String USAGE = """
            Usage: java -jar ringshard-rebalancer-exec.jar fork --spring.datasource.url=<copy of home>
                       --spring.datasource.username=<role> <shard>=<URL of its copy> ...

            Makes copies of all shards an independent cluster, with these URLs and a new cluster id.
            Give every shard that owns keys. --ringshard.shards.<shard>.url=<URL> is the same as <shard>=<URL>.
            The password is spring.datasource.password, or the variable SPRING_DATASOURCE_PASSWORD.
            A database that is the original is refused, and nothing is changed.
            """;

    private ForkCommand() {}

    /** Returns the exit status. {@code arguments} are all but the subcommand's name. */
    static int run(List<String> arguments, PrintStream output, PrintStream errors) {
        if (arguments.contains("--help") || arguments.contains("-h")) {
            output.print(USAGE);
            return 0;
        }
        try (ConfigurableApplicationContext context = new SpringApplicationBuilder(ClusterAutoConfiguration.class)
                .web(WebApplicationType.NONE)
                .bannerMode(Banner.Mode.OFF)
                .logStartupInfo(false)
                .run(arguments.stream().map(ForkCommand::toProperty).toArray(String[]::new))) {
            Connector connector = context.getBean(Connector.class);
            Rebuild.Report report = new Fork(connector)
                    .run(connector.getConfiguredUrls().entrySet().stream()
                            .map(shard -> Shard.wanted(shard.getKey(), shard.getValue(), 1))
                            .toList());
            report.warnings().forEach(warning -> output.println("Warning: " + warning));
            output.println("Forked: "
                    + String.join(
                            ", ",
                            report.shards().stream().map(Rebuild.Member::name).toList())
                    + " are now an independent cluster.");
            return 0;
        } catch (RuntimeException e) {
            Throwable cause = e instanceof SetupException || e instanceof ShardException
                    ? e
                    : NestedExceptionUtils.getMostSpecificCause(e);
            errors.println("The fork failed. " + cause.getMessage());
            return 1;
        }
    }

    private static String toProperty(String argument) {
        Matcher shard = SHARD_ARGUMENT.matcher(argument);
        if (shard.matches()) {
            return "--ringshard.shards." + shard.group(1) + ".url=" + shard.group(2);
        }
        if (!argument.startsWith("--")) {
            throw new SetupException("An argument is neither <shard>=<URL> nor --<property>=<value>.", USAGE);
        }
        return argument;
    }
}
