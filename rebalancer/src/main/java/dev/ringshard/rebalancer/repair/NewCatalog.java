package dev.ringshard.rebalancer.repair;

import static java.util.Objects.requireNonNull;

import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.Leases;
import dev.ringshard.catalog.Shard;
import dev.ringshard.catalog.Trust;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.jdbc.StoredUrl;
import dev.ringshard.ownership.Identity;
import dev.ringshard.ownership.Leadership;
import dev.ringshard.rebalancer.plan.Pins;
import dev.ringshard.ring.Ring;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** Writes a survey into the catalog, and leaves it in doubt. What an old catalog has beyond that is kept. */
record NewCatalog(Connector connector, Survey survey, List<Shard> others) {

    /** Returns an epoch above any that a shard has seen. {@code lease} is the longest that a router may hold. */
    long write(Duration lease) {
        Session home = survey.home();
        Catalog catalog = new Catalog(home);
        if (catalog.find().isEmpty()) {
            Catalog.FORMAT.erase(home);
        }
        if (!survey.testimonies().containsKey(Connector.HOME)) {
            Identity.FORMAT.erase(home);
        }
        Identity.FORMAT.install(home);
        Catalog.FORMAT.install(home);
        return home.transaction("", () -> {
            new Identity(survey.cluster(), Connector.HOME).claim(home);
            if (!Fork.isUnfinished(home)) {
                new Trust(home).withdraw("its rebuild has not finished");
            }
            writeCluster(home);
            writeShards(home);
            writeTables(home);
            long version =
                    Math.max(survey.tiling().unusedVersion(), survey.settings().ringVersion() + 1);
            catalog.publish(new Ring(version, survey.tiling().ranges()));
            new SequenceBlocks(survey).write();
            endJobs(home);
            // Routers may be relying on leases that the catalog has lost. The next move waits for those too.
            new Leases(home).renew(UUID.randomUUID(), "from before the catalog was rebuilt", 0, version, lease);
            return takeLead(home);
        });
    }

    /** Routers may have seen numbers that no shard was told of. Counting on from the time passes them all. */
    private void writeCluster(Session home) {
        long next = Math.max(survey.settings().revision() + 1, System.currentTimeMillis());
        home.update("""
                INSERT INTO ringshard.cluster (id, key_family, founded, announcement, revision) VALUES (?, ?, true, ?, ?)
                ON CONFLICT (only_row) DO UPDATE SET (id, key_family, founded, announcement, revision)
                    = (excluded.id, excluded.key_family, true, excluded.announcement, excluded.revision)
                """, survey.cluster(), survey.family().name(), next, next);
        home.execute("""
                INSERT INTO ringshard.leader DEFAULT VALUES ON CONFLICT DO NOTHING;
                INSERT INTO ringshard.resolver DEFAULT VALUES ON CONFLICT DO NOTHING
                """);
    }

    /** A shard that owns nothing may be in any state, so it joins afresh. */
    private void writeShards(Session home) {
        Map<String, ShardUrl> urls = new HashMap<>(Map.of(Connector.HOME, connector.homeUrl()));
        others.forEach(shard -> urls.put(shard.name(), ShardUrl.parse(shard.url(), "The url")));
        home.update("DELETE FROM ringshard.shard WHERE name <> ALL (?)", (Object)
                urls.keySet().toArray(String[]::new));
        for (Session shard : survey.sessions()) {
            String name = shard.shard();
            ShardUrl url = requireNonNull(urls.get(name));
            new Catalog(home)
                    .register(Shard.wanted(name, url, survey.weightOf(name)).withUrl(stored(name, url)));
            home.update(
                    "UPDATE ringshard.shard SET ready = ?, leaving = ?, copy_id = nullif(?, '')::uuid WHERE name = ?",
                    name.equals(Connector.HOME)
                            || !survey.tiling().rangesOf(name).isEmpty(),
                    survey.settings()
                            .member(name)
                            .filter(Summary.Member::leaving)
                            .isPresent(),
                    shard.strings("SELECT coalesce(copy_id::text, '') FROM ringshard.reference_state")
                            .getFirst(),
                    name);
        }
    }

    /** An address that was ever replaced stays so, or an instance that has it configured would go back to it. */
    private String stored(String shard, ShardUrl url) {
        return survey.settings()
                .member(shard)
                .filter(member -> !shard.equals(Connector.HOME))
                .map(member -> StoredUrl.parse(member.url()))
                .map(known -> ShardUrl.parse(known.url(), "The url").address().equals(url.address())
                        ? new StoredUrl(url.toString(), known.replaced())
                        : known.changedTo(url))
                .map(StoredUrl::toString)
                .orElseGet(url::toString);
    }

    /** The guards know the tables by their ids, so those stay as they are. */
    private void writeTables(Session home) {
        home.update("DELETE FROM ringshard.sharded_table");
        survey.tables()
                .forEach(table -> home.update(
                        "INSERT INTO ringshard.sharded_table OVERRIDING SYSTEM VALUE VALUES (?, ?, ?, ?)",
                        table.id(),
                        table.schema(),
                        table.table(),
                        table.key()));
        home.execute("""
                SELECT setval(ids, greatest(nextval(ids), (SELECT max(id) FROM ringshard.sharded_table)))
                FROM pg_get_serial_sequence('ringshard.sharded_table', 'id') ids
                """);
    }

    private static void endJobs(Session home) {
        home.execute("""
                UPDATE ringshard.move SET state = 'FAILED', announced = false WHERE state NOT IN ('DONE', 'CANCELLED', 'FAILED');
                UPDATE ringshard.job SET outcome = 'FAILED', ended_at = now(), waiting_for = NULL, paused = false,
                    error = 'The catalog was rebuilt. The ring has all that this job handed over.'
                WHERE outcome IS NULL
                """);
        new Pins(home).forgetThoseNotInForce();
    }

    private long takeLead(Session home) {
        for (Session shard : survey.sessions()) {
            home.update(
                    "UPDATE ringshard.leader SET epoch = greatest(epoch, ?)",
                    shard.number("SELECT epoch FROM ringshard.identity"));
        }
        return new Leadership(home).seize();
    }
}
