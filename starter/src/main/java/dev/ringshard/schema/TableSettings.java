package dev.ringshard.schema;

import dev.ringshard.sql.Name;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The tables as the application configured them, spelled as in SQL.
 *
 * @param keys each table's shard key column
 * @param references the tables that are whole on every shard
 * @param globallyUnique the unique constraints without the key that the application vouches for
 * @param fromVariables the tables named by environment variables, in which any '_' may stand for the '.' after a schema
 */
public record TableSettings(
        Map<String, String> keys, List<String> references, List<String> globallyUnique, Set<String> fromVariables) {

    public TableSettings(Map<String, String> keys, List<String> globallyUnique) {
        this(keys, List.of(), globallyUnique, Set.of());
    }

    List<Name> referenceNames() {
        return references.stream().flatMap(text -> Name.parse(text).stream()).toList();
    }

    /** Returns the names that one of the configured tables may mean. */
    List<Name> candidates(String table) {
        Stream<String> qualified = IntStream.range(0, table.length())
                .filter(i -> table.charAt(i) == '_' && fromVariables.contains(table))
                .mapToObj(i -> table.substring(0, i) + "." + table.substring(i + 1));
        return Stream.concat(Stream.of(table), qualified)
                .flatMap(spelling -> Name.parse(spelling).stream())
                .toList();
    }

    /** Returns, quoted, every name that may be a configured table. */
    String[] allCandidates() {
        return keys.keySet().stream()
                .flatMap(table -> candidates(table).stream())
                .map(TableCheck::sql)
                .toArray(String[]::new);
    }
}
