package dev.ringshard.schema;

import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.schema.SchemaObjects.Item;
import dev.ringshard.sql.LargeObjectUse;
import dev.ringshard.sql.Mentions;
import dev.ringshard.sql.Name;
import dev.ringshard.sql.Ties;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Which data some SQL reaches, through the application's views, functions and triggers. Immutable. */
public final class SchemaMap {

    private static final String DIGEST = Sql.resource(SchemaMap.class, "digest.sql");

    private final SchemaObjects objects;

    public SchemaMap(Session shard, List<ShardedTable> tables) {
        this(new SchemaObjects(shard, tables, List.of()));
    }

    SchemaMap(SchemaObjects objects) {
        this.objects = objects;
    }

    /** Returns a number that changes when a map that was read now would differ. It is much cheaper than reading one. */
    public static long digest(Session shard) {
        return shard.number(DIGEST);
    }

    /** Returns the names in the SQL that are no relation or function of the application. */
    public List<String> unknownNames(Mentions mentions) {
        return Stream.concat(
                        mentions.relations().stream()
                                .filter(name -> objects.named(name).isEmpty())
                                .map(Name::toString),
                        mentions.functions().stream()
                                .filter(name -> objects.overloadsOf(name).isEmpty()))
                .toList();
    }

    public Reach reachOf(Mentions mentions) {
        List<Mentions> code = findExecutedCode(mentions);
        Reach reach = follow(mentions, "SQL that is built at run time", new HashSet<>())
                .with(code.stream().map(Mentions::ties).reduce(Ties.NONE, Ties::plus));
        return SequenceRouting.apply(reach, code, objects);
    }

    /** Returns the SQL and the function bodies that it runs, also through views and the triggers of what it writes. */
    List<Mentions> findExecutedCode(Mentions mentions) {
        List<Mentions> code = new ArrayList<>();
        collectCode(mentions, new HashSet<>(), code);
        return code;
    }

    private void collectCode(Mentions mentions, Set<Long> seen, List<Mentions> code) {
        code.add(mentions);
        Stream<Item> called = mentions.functions().stream().flatMap(function -> objects.overloadsOf(function).stream());
        Stream<Item> views = mentions.relations().stream()
                .flatMap(name -> objects.named(name).stream())
                .filter(item -> item.kind().equals("v"));
        Stream<Item> written = mentions.written().stream()
                .flatMap(name -> objects.named(name).stream())
                .flatMap(table -> objects.all().stream().filter(item -> item.belongsTo() == table.belongsTo()));
        Stream.concat(called, Stream.concat(views, written)).forEach(item -> collectCode(item, seen, code));
    }

    private void collectCode(Item item, Set<Long> seen, List<Mentions> code) {
        if (seen.add(item.id())) {
            objects.withIds(item.uses()).filter(used -> !used.isTable()).forEach(used -> collectCode(used, seen, code));
            if (item.body() != null) {
                collectCode(item.body(), seen, code);
            }
        }
    }

    /** Returns every table that the SQL reaches, apart from reference tables. */
    List<Name> tablesOf(Mentions mentions) {
        Set<Long> seen = new LinkedHashSet<>();
        follow(mentions, "", seen);
        return objects.withIds(seen)
                .filter(item -> item.isTable() && !objects.isReference(item))
                .map(Item::name)
                .toList();
    }

    Reach reachOfRelation(Name name) {
        return followAll(objects.named(resolve(name).orElse(name)).stream(), new HashSet<>());
    }

    Reach reachOfFunction(String function) {
        return followAll(objects.overloadsOf(function).stream(), new HashSet<>());
    }

    /** Returns what a table's triggers, rules, policies and defaults reach. */
    Reach reachOfWhatItUses(Item table) {
        return followUses(table, new HashSet<>());
    }

    Optional<Name> resolve(Name name) {
        return objects.resolve(name);
    }

    List<Name> viewsOverShardedTables() {
        return objects.all().stream()
                .filter(item ->
                        item.kind().equals("v") && follow(item, new HashSet<>()).sharded() != null)
                .map(Item::name)
                .toList();
    }

    private Reach follow(Mentions mentions, String label, Set<Long> seen) {
        Reach reach = new Reach(
                null, null, null, mentions.dynamic() ? label : null, null, mentions.setting(), mentions.writes());
        for (Name name : new LinkedHashSet<>(mentions.relations())) {
            List<Item> candidates = objects.named(name);
            if (candidates.size() > 1
                    && candidates.stream()
                            .map(item -> follow(item, new HashSet<>(seen)))
                            .anyMatch(each -> each.sharded() != null || each.reference() != null)) {
                reach = reach.plus(Reach.ambiguous(name));
            }
            boolean anyVisible = candidates.stream().anyMatch(Item::visible);
            for (Item item : candidates) {
                if (item.visible() || !anyVisible) {
                    if (mentions.written().contains(name)) {
                        reach = reach.plus(referenceWrittenThrough(item, seen));
                    }
                    reach = reach.plus(follow(item, seen));
                }
            }
        }
        for (String function : mentions.functions()) {
            for (Item overload : objects.overloadsOf(function)) {
                reach = reach.plus(follow(overload, seen));
            }
        }
        reach = reach.plus(Reach.ofLargeObjects(LargeObjectUse.of(mentions)));
        ReferenceUse use = reach.reference();
        return use != null && mentions.locks()
                ? reach.plus(Reach.reference(ReferenceUse.Kind.LOCK, use.table()))
                : reach;
    }

    /** A write reaches a reference table directly, through a view over it, or by a trigger. */
    private Reach referenceWrittenThrough(Item target, Set<Long> seen) {
        if (objects.isReference(target)) {
            return Reach.reference(ReferenceUse.Kind.WRITE, target.name());
        }
        Set<Long> visited = seen.stream().filter(id -> id < 0).collect(Collectors.toSet());
        Reach used = followUses(target, visited);
        ReferenceUse use = used.reference();
        boolean viewOverIt = target.kind().equals("v") && used.sharded() == null;
        return use != null && (viewOverIt || used.writesReference())
                ? Reach.reference(ReferenceUse.Kind.WRITE, use.table())
                : Reach.NOTHING;
    }

    private Reach follow(Item item, Set<Long> seen) {
        if (!seen.add(item.id())) {
            return Reach.NOTHING;
        }
        Reach asUnsharded = Reach.unsharded(item.name());
        if (objects.isReference(item)) {
            return Reach.reference(ReferenceUse.Kind.READ, item.name());
        }
        if (item.isTable()) {
            return objects.isSharded(item) ? Reach.sharded(item.name()) : asUnsharded;
        }
        return switch (item.kind()) {
            case "v" -> followUses(item, seen);
            // Its rows stay where they were computed, so one over sharded tables is of both kinds, and refused.
            case "m" -> asUnsharded.plus(followUses(item, seen).withoutReference());

            case "S" -> objects.isOnEveryShard(item) ? Reach.NOTHING : asUnsharded;
            default ->
                item.body() == null
                        ? Reach.opaque("function " + item.name())
                        : follow(item.body(), "function " + item.name(), seen);
        };
    }

    private Reach followUses(Item item, Set<Long> seen) {
        return followAll(objects.withIds(item.uses()), seen);
    }

    private Reach followAll(Stream<Item> items, Set<Long> seen) {
        return items.map(item -> follow(item, seen)).reduce(Reach.NOTHING, Reach::plus);
    }
}
