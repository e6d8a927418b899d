package dev.ringshard.fanout;

import dev.ringshard.clause.Phrase;
import dev.ringshard.clause.SortItem;
import dev.ringshard.fanout.Program.Role;
import dev.ringshard.sql.Unprovable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Splits a block whose groups the router can add up exactly: each column is a group, a count, a sum or an extreme. */
final class FoldedSplit {
    private static final Map<String, Role> AGGREGATES = Map.of(
            "count",
            Role.SUM,
            "sum",
            Role.SUM,
            "min",
            Role.LEAST,
            "max",
            Role.GREATEST,
            "bool_and",
            Role.LEAST,
            "every",
            Role.LEAST,
            "bool_or",
            Role.GREATEST);

    /** Under a database's default collation, these are equal if their bytes are. */
    private static final Set<String> TEXTS = Set.of("text", "character varying");

    private final QueryWriter queries;
    private final Block block;
    private final Projection projection;

    FoldedSplit(QueryWriter queries, Block block) {
        this.queries = queries;
        this.block = block;
        this.projection = new Projection(queries, block);
    }

    static boolean fits(Block block) {
        return block.canShip()
                && block.isAggregated()
                && !block.rowsSpread()
                && !block.outputs.isEmpty()
                && block.plainGroups
                && block.having.isEmpty()
                && !block.distinct
                && !block.hasWindows();
    }

    /** Throws {@link Unprovable} if some column or clause needs PostgreSQL. */
    Program.Fold fold(Describer describer, Program otherwise) {
        List<Integer> groups = block.groups.stream().map(projection::positionOf).toList();
        List<Integer> sorted = block.order.stream()
                .map(sort -> projection.positionOf(sort.pick()))
                .toList();
        List<Role> roles = IntStream.range(0, projection.columns.size())
                .mapToObj(i -> roleOf(projection.expressionAt(i), groups.contains(i)))
                .toList();
        Program.Slice slice = projection.slice(describer);
        if (slice == null) {
            throw new Unprovable("has a computed limit");
        }
        Template onShards = queries.select(block, projection.columns, projection.place, true);
        List<Describer.Type> types = describer.typesOf(onShards, roles.size());
        List<Program.Part> parts = new ArrayList<>();
        for (int i = 0; i < roles.size(); i++) {
            parts.add(partOf(roles.get(i), types.get(i)));
        }

        List<Program.Order> order = new ArrayList<>();
        List<Template> ranks = new ArrayList<>();
        for (int i = 0; i < sorted.size(); i++) {
            SortItem item = block.order.get(i).written();
            PlainType type = parts.get(sorted.get(i)).type();
            if (item.hasOwnOperator()) {
                throw new Unprovable("sorts by an operator");
            } else if (type != null) {
                order.add(new Program.Order(sorted.get(i) + 1, type, item.descends(), item.nullsFirst()));
            } else {
                ranks.add(Template.of(
                        ", pg_catalog.dense_rank() OVER (ORDER BY c",
                        sorted.get(i),
                        " ",
                        Copier.copy(item.direction()),
                        ")"));
                parts.add(new Program.Part(Role.RANK, PlainType.INTEGER));
                order.add(new Program.Order(parts.size(), PlainType.INTEGER, false, false));
            }
        }
        Template sql = Template.of(
                "SELECT *",
                Template.join("", ranks),
                IntStream.range(0, roles.size())
                        .filter(i -> parts.get(i).type() == PlainType.FLOAT)
                        .mapToObj(i -> ", " + PlainType.toFloatBits("c" + i))
                        .collect(Collectors.joining()),
                " FROM (",
                onShards,
                ") q(",
                Aliases.columnList(roles.size()),
                ") LIMIT ",
                Program.Fold.MAX_GROUPS + 1);
        return new Program.Fold(sql, parts, order, slice, otherwise, new AtomicBoolean());
    }

    private static Role roleOf(@Nullable Expr expr, boolean grouped) {
        if (expr != null && (!expr.isRepeatable() || expr.has(Tables.Trait.RETURNS_SET))) {
            throw new Unprovable("has a column that each shard might compute differently");
        }
        if (expr == null || expr.aggregates().isEmpty()) {
            return grouped ? Role.GROUP : Role.DEPENDENT;
        }
        Phrase call = expr.aggregates().getFirst();
        Role role = AGGREGATES.get(call.word(0).text());
        if (role == null
                || call.size() != expr.phrase().bare().size()
                || !call.word(1).is("(")
                || call.word(2).is("distinct")
                || call.word(call.next(1)).is("within")
                || expr.has(Tables.Trait.REDEFINED)) {
            throw new Unprovable("has more than plain counts, sums and extremes");
        }
        return role;
    }

    private static Program.Part partOf(Role role, Describer.Type type) {
        PlainType plain = PlainType.named(type.name()).orElse(null);
        boolean exact = switch (role) {
            case GROUP, DEPENDENT -> plain != null || (TEXTS.contains(type.name()) && type.collation() == null);
            case SUM -> plain == PlainType.INTEGER || plain == PlainType.NUMERIC;
            default -> plain != null;
        };
        if (!exact) {
            throw new Unprovable("has a column of type " + type.name());
        }
        return new Program.Part(role, plain);
    }
}
