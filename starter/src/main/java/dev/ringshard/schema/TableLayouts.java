package dev.ringshard.schema;

import dev.ringshard.fanout.Tables;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.key.Relations;
import dev.ringshard.sql.Mentions;
import dev.ringshard.sql.Name;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The columns of home's relations and the traits of its functions, as planning across shards needs them. Immutable. */
public final class TableLayouts implements Tables {
    private static final String MEMBERS = Sql.resource(TableLayouts.class, "members.sql");
    private static final String TRAITS = Sql.resource(TableLayouts.class, "traits.sql");

    /** Aggregates that are part of the grammar, and so not in {@code pg_proc}. */
    private static final Set<String> KEYWORD_AGGREGATES = Set.of("grouping", "json_arrayagg", "json_objectagg");

    private static final Set<String> SESSION_FUNCTIONS = Set.of("set_config", "setval", "currval", "lastval");

    private final SchemaMap schema;
    private final Relations sharded;
    private final Map<Name, List<Member>> members = new HashMap<>();
    private final Map<String, List<Trait>> traits = new HashMap<>();

    public TableLayouts(Session home, SchemaMap schema, Relations sharded) {
        this.schema = schema;
        this.sharded = sharded;
        home.list(
                MEMBERS,
                (row, n) -> members.computeIfAbsent(
                                new Name(row.getString(1), row.getString(2)), name -> new ArrayList<>())
                        .add(new Member(row.getString(3), row.getBoolean(4), row.getBoolean(5), row.getBoolean(6))));
        home.list(
                TRAITS,
                (row, n) -> traits.computeIfAbsent(row.getString(1), name -> new ArrayList<>())
                        .add(Trait.valueOf(row.getString(2))));
    }

    @Override
    public Relations sharded() {
        return sharded;
    }

    @Override
    public Location locate(Name relation) {
        Reach reach = schema.reachOfRelation(relation);
        return reach.sharded() != null
                ? Location.SHARDS
                : reach.unsharded() != null || schema.resolve(relation).isEmpty() ? Location.HOME : Location.EVERYWHERE;
    }

    @Override
    public List<Member> columnsOf(Name relation) {
        return schema.resolve(relation).map(members::get).orElse(List.of());
    }

    @Override
    public Set<Trait> traitsOf(String function) {
        Set<Trait> found = EnumSet.noneOf(Trait.class);
        found.addAll(traits.getOrDefault(function, List.of()));
        Reach reach = schema.reachOfFunction(function);
        if (KEYWORD_AGGREGATES.contains(function)) {
            found.add(Trait.AGGREGATE);
        }
        if (reach.unsharded() != null) {
            found.add(Trait.NEEDS_HOME);
        }
        if (reach.writes()
                || reach.setting() != null
                || Mentions.inBody(Sql.name(function) + "()").coordinates()
                || SESSION_FUNCTIONS.contains(function)) {
            found.add(Trait.WRITES);
        }
        return found;
    }
}
