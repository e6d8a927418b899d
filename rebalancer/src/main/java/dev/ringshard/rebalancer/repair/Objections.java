package dev.ringshard.rebalancer.repair;

import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.Moves;
import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.catalog.Trust;
import dev.ringshard.cluster.Agreement;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ownership.DuplicateCheck;
import dev.ringshard.ownership.Identity;
import dev.ringshard.ownership.Position;
import dev.ringshard.ring.Ranges;
import dev.ringshard.schema.Mark;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What speaks against rebuilding the catalog from a survey. */
record Objections(Connector connector, Survey survey) {

    /** A healthy commit is prepared for some milliseconds. */
    private static final Duration COMMIT = Duration.ofSeconds(1);

    /** A running cluster records at least one position in this time. */
    private static final Duration POSITION_WAIT = Duration.ofSeconds(2);

    /** Returns what rules a rebuild out. */
    List<String> problems() {
        List<String> problems = findDataProblems();
        Session home = survey.home();
        if (new Catalog(home).find().isPresent()
                && survey.testimonies().containsKey(Connector.HOME)
                && home.isTrue("SELECT ringshard.doubt() IS NULL")
                && new Moves(home).runningJob().isPresent()
                && Agreement.of(home, Agreement.asking(survey.sessions()))
                        .disputes()
                        .isEmpty()) {
            problems.add("A job is running, and the catalog agrees with the shards. Let the job end, or cancel it.");
        }
        if (isAnotherHomeActive()) {
            problems.add(
                    "Another home of this cluster is using the given shards, so this one is a copy. " + Trust.FORK);
        }
        findOriginalHome()
                .ifPresent(url -> problems.add(
                        "The cluster's home is running at %s, and a given shard belongs to it. %s If home has moved for good, stop or drop the original."
                                .formatted(url, Trust.FORK)));
        return problems;
    }

    /** Returns the problems with the shards' ranges, and their transactions in doubt. */
    List<String> findDataProblems() {
        List<String> problems = new ArrayList<>(survey.tiling().problems());
        boolean hasCatalog = new Catalog(survey.home()).find().isPresent();
        List<Branch> prepared = prepared();
        if (!prepared.isEmpty()) {
            Pause.sleep(COMMIT);
            prepared().stream().filter(prepared::contains).forEach(branch -> problems.add(inDoubt(branch, hasCatalog)));
        }
        return problems;
    }

    /** Returns what may lose rows, and so needs the operator's consent. It scans every sharded table. */
    List<String> warnings() {
        List<String> warnings = new ArrayList<>();
        if (survey.sessions().size() == 1) {
            warnings.add(
                    "No other shard was given, so home will own every key. If the cluster has other shards, their rows will be out of reach.");
        }
        if (!survey.testimonies().containsKey(Connector.HOME)
                && Mark.allOn(survey.home()).isEmpty()) {
            warnings.add("The database at spring.datasource.url shows no sign of having been this cluster's home.");
        }
        Ranges unrecorded = survey.tiling().unrecordedOnHome();
        if (!unrecorded.isEmpty()) {
            warnings.add(
                    "%s of the ring moved to home after its backup was made. If home's own tables were restored too, they lack those rows."
                            .formatted(Tiling.percent(unrecorded)));
        }
        if (survey.testimonies().containsKey(Connector.HOME)) {
            new HomeReferences(survey)
                    .newerCopy()
                    .ifPresent(shard ->
                            warnings.add("Home's reference tables have missed writes. They will get the rows of shard "
                                    + shard.shard() + "."));
        }
        survey.findLostPositions().forEach((shard, lost) -> {
            if (!shard.equals(Connector.HOME)) {
                warnings.add("Shard %s lacks writes that it had at %s. They will stay lost."
                        .formatted(shard, lost.toInstant()));
            }
        });
        for (Session shard : survey.sessions()) {
            for (ShardedTable table : survey.tables()) {
                long copies = survey.copies(shard, table);
                if (copies > 0) {
                    warnings.add(
                            "Shard %s holds %d row(s) of table %s that other shards own. They will be deleted there."
                                    .formatted(shard.shard(), copies, table.name()));
                }
            }
        }
        return warnings;
    }

    /** A home that has lost positions records no more, so any that the shards still receive are another home's. */
    private boolean isAnotherHomeActive() {
        Position lost = survey.findLostPositions().get(Connector.HOME);
        if (lost == null) {
            return false;
        }
        Pause.sleep(POSITION_WAIT);
        return !lost.equals(survey.findLostPositions().getOrDefault(Connector.HOME, lost));
    }

    /** Returns the address of a running home, other than the given one, that still uses one of the given shards. */
    private Optional<String> findOriginalHome() {
        return survey.settings()
                .member(Connector.HOME)
                .filter(home -> DuplicateCheck.isCopyOf(
                        connector, survey.home(), new Identity(survey.cluster(), Connector.HOME), home.url()))
                .filter(_ -> survey.sessions().stream()
                        .skip(1)
                        .anyMatch(shard -> survey.settings()
                                .member(shard.shard())
                                .filter(member -> DuplicateCheck.isReachedBy(connector, shard, member.url()))
                                .isPresent()))
                .map(Summary.Member::url);
    }

    private record Branch(String shard, String gid) {}

    private List<Branch> prepared() {
        return survey.sessions().stream()
                .flatMap(shard -> shard
                        .strings(
                                "SELECT gid FROM pg_prepared_xacts WHERE database = current_database() AND starts_with(gid, ?)",
                                "ringshard:" + survey.cluster() + ":")
                        .stream()
                        .map(gid -> new Branch(shard.shard(), gid)))
                .toList();
    }

    /** To a resolver, no decision means "roll back". Here it may mean that the decision to commit was lost. */
    private String inDoubt(Branch branch, boolean hasCatalog) {
        boolean commits = hasCatalog
                && survey.home()
                        .isTrue(
                                "SELECT commits FROM ringshard.decision WHERE id::text = split_part(?, ':', 3)",
                                branch.gid());
        return "Transaction '%s' is in doubt on shard %s. ".formatted(branch.gid(), branch.shard())
                + (commits
                        ? "The catalog says that it commits: run COMMIT PREPARED there."
                        : "Its decision may be lost. Run COMMIT PREPARED there if another shard shows its writes, and otherwise ROLLBACK PREPARED.");
    }
}
