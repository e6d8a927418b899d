package dev.ringshard.rebalancer.repair;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.SchemaLock;
import dev.ringshard.catalog.Shard;
import dev.ringshard.catalog.Trust;
import dev.ringshard.cluster.Sessions;
import dev.ringshard.cluster.StandbyBarrier;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.ownership.Identity;
import dev.ringshard.ownership.Position;
import dev.ringshard.ownership.PositionStore;
import dev.ringshard.ownership.Term;
import dev.ringshard.ownership.Witness;
import dev.ringshard.rebalancer.job.GivenUrl;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes a lost or old catalog right again, from what the shards know. It needs no application. The catalog is in doubt
 * from its first change to its last, so a rebuild that stops half way is simply run again.
 */
public final class Rebuild {

    private static final Logger log = LoggerFactory.getLogger(Rebuild.class);

    /**
     * What a rebuild did, or would do.
     *
     * @param problems what rules it out
     * @param warnings what it does only with consent
     */
    public record Report(
            boolean rebuilt, List<Member> shards, List<String> tables, List<String> problems, List<String> warnings) {}

    public record Member(String name, double weight, double share) {}

    private final Connector connector;
    private final Duration lease;

    /** {@code lease} is the longest that a router's lease lasts. */
    public Rebuild(Connector connector, Duration lease) {
        this.connector = connector;
        this.lease = lease;
    }

    /** Changes nothing. {@code others} are the shards other than home. */
    public Report preview(List<Shard> others) {
        try (Sessions sessions = open(others, "SET default_transaction_read_only = on")) {
            return report(Survey.of(sessions, others));
        }
    }

    /** Returns what would rule out the rebuild that ends a fork. A copy's job is not running, whatever its catalog says. */
    List<String> findForkProblems(List<Shard> copies) {
        try (Sessions sessions = open(copies, "SET default_transaction_read_only = on")) {
            return new Objections(connector, Survey.of(sessions, copies)).findDataProblems();
        }
    }

    /** Throws {@link SetupException} if there is a problem, or a warning that is not accepted. */
    public Report run(List<Shard> others, boolean acceptWarnings) {
        return run(others, acceptWarnings, Set.of());
    }

    /** The same, and it deletes copies without waiting for {@code skippedStandbys}. */
    public Report run(List<Shard> others, boolean acceptWarnings, Set<String> skippedStandbys) {
        try (Sessions sessions = open(others, "")) {
            SchemaLock.take(sessions.home());
            Survey survey = Survey.of(sessions, others);
            Report report = report(survey);
            refuse(report.problems(), "Nothing was changed.");
            if (!acceptWarnings) {
                refuse(report.warnings(), "Nothing was changed. To go ahead, send \"acceptWarnings\": true.");
            }
            apply(sessions, others, survey, skippedStandbys);
            log.info(
                    "Rebuilt the catalog of cluster {} from {}",
                    survey.cluster(),
                    survey.tiling().ranges().keySet());
            return new Report(true, report.shards(), report.tables(), List.of(), report.warnings());
        }
    }

    private void apply(Sessions sessions, List<Shard> others, Survey first, Set<String> skippedStandbys) {
        Session home = sessions.home();
        Catalog catalog = new Catalog(home);
        long epoch = new NewCatalog(connector, first, others).write(lease);
        Map<String, Position> lostPositions = first.findLostPositions();
        for (Session shard : first.sessions()) {
            Identity.FORMAT.install(shard);
            Optional.ofNullable(lostPositions.get(shard.shard())).ifPresent(new PositionStore(shard)::acceptLoss);
        }
        try (Term term = new Term(connector, catalog.read(), epoch)) {
            // From here on no earlier leader can hand anything over. Until here one could.
            first.sessions().forEach(shard -> term.use(shard.shard(), stamped -> {}));
            Survey survey = Survey.of(sessions, others);
            if (!survey.tiling().ranges().equals(first.tiling().ranges())) {
                throw new SetupException(
                        "A move was handed over while the catalog was being rebuilt.", "Rebuild it again.");
            }
            new Alignment(term, survey, new StandbyBarrier(term, () -> skippedStandbys, "POST /actuator/catalog"))
                    .run();
            new HomeReferences(survey).restore();
            new SequenceBlocks(survey).confineHome(term.cluster());
        }
        home.transaction("", () -> {
            new Trust(home).grant();
            catalog.changed();
        });
        sessions.all().forEach(Witness.ofCatalog(home)::tell);
    }

    private Sessions open(List<Shard> others, String settings) {
        Sessions sessions = new Sessions(connector);
        try {
            sessions.home();
            for (Shard shard : others) {
                GivenUrl.requireNotOverridden(connector, shard, ShardUrl.parse(shard.url(), "The url"));
                sessions.tryOpen(shard).ifPresent(down -> {
                    throw new SetupException(
                            String.valueOf(down.getMessage()),
                            "A rebuild needs every shard that owns rows. Check its URL and credentials, and that its server is up.",
                            down);
                });
            }
            sessions.all().forEach(session -> session.execute("SET lock_timeout = '30s'; " + settings));
            return sessions;
        } catch (RuntimeException e) {
            sessions.close();
            throw e;
        }
    }

    private Report report(Survey survey) {
        Objections objections = new Objections(connector, survey);
        List<String> problems = objections.problems();
        return new Report(
                false,
                survey.tiling().ranges().entrySet().stream()
                        .map(shard -> new Member(
                                shard.getKey(),
                                survey.weightOf(shard.getKey()),
                                shard.getValue().share()))
                        .toList(),
                survey.tables().stream().map(table -> table.name().toString()).toList(),
                problems,
                problems.isEmpty() ? objections.warnings() : List.of());
    }

    private static void refuse(List<String> objections, String action) {
        if (!objections.isEmpty()) {
            throw new SetupException(String.join("\n", objections), action);
        }
    }
}
