package dev.ringshard.ownership;

import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;

/**
 * A revision of the catalog, as every shard remembers the newest that it has been told of. A restore of home cannot
 * take that back.
 *
 * @param summary the JSON of {@code witness.sql}, or an empty object if the shard has been told nothing
 */
public record Witness(long revision, String summary) {

    private static final String OF_CATALOG = Sql.resource(Witness.class, "witness.sql");

    public static Witness ofCatalog(Session home) {
        return read(home, OF_CATALOG);
    }

    static Witness on(Session shard) {
        return read(shard, "SELECT revision, summary FROM ringshard.witness");
    }

    public static long revisionOn(Session shard) {
        return shard.number("SELECT revision FROM ringshard.witness");
    }

    /** Completes "the catalog is not used, because ...". */
    public static String knowsBetter(String shard) {
        return "shard " + shard + " has seen a newer one";
    }

    /** Does nothing on a shard that knows of a later revision. It waits for no standby, since it is told again if it forgets. */
    public void tell(Session shard) {
        shard.call("""
                SELECT set_config('synchronous_commit', 'local', true);
                UPDATE ringshard.witness SET revision = ?, summary = ?::jsonb WHERE revision < ?
                """, revision, summary, revision);
    }

    private static Witness read(Session session, String query) {
        return session.first(query, (row, n) -> new Witness(row.getLong(1), row.getString(2)))
                .orElseThrow();
    }
}
