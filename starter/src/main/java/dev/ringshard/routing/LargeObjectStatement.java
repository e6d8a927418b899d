package dev.ringshard.routing;

import dev.ringshard.StatementRefusedException;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.ring.Ranges;
import dev.ringshard.router.Key;
import dev.ringshard.router.Plan;
import dev.ringshard.routing.LargeObjectResolver.Reference;
import dev.ringshard.sql.LargeObjectCalls;
import dev.ringshard.sql.LargeObjectCalls.FunctionCall;
import dev.ringshard.sql.LargeObjectUse;
import dev.ringshard.sql.Word;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One execution of SQL that uses large objects. It runs on home, unless it only reads another shard's local objects. */
final class LargeObjectStatement {
    private static final Pattern OID = Pattern.compile("[0-9]{1,10}");

    private final RoutingStatement statement;
    private final LargeObjects objects;
    private final Call call;
    private final LargeObjectCalls calls;

    /** The plan of the statement without its own calls of large object functions. */
    private final Plan remainder;

    /** The shards that the calls must run on. */
    private final Set<String> shards = new HashSet<>();

    private boolean hasUnknownOids;

    LargeObjectStatement(RoutingStatement statement, Call call) throws SQLException {
        this.statement = statement;
        this.objects = statement.connection.getLargeObjects();
        this.call = call;
        this.calls = new LargeObjectCalls(call.sql());
        this.remainder = statement.connection.router.plans().of(calls.maskCalls());
    }

    <T> T run(RoutingStatement.Execution<T> execution) throws SQLException {
        if (remainder.reach().largeObjects() == LargeObjectUse.CREATE) {
            throw new StatementRefusedException(
                    "The statement runs a routine or block that creates a large object with an OID that another shard may use too. Pass ringshard.allocate_large_object_oid(0) as the OID of lo_create or lo_from_bytea there.");
        }
        hasUnknownOids = remainder.usesLargeObjects();
        if (remainder.belongsOnHome()) {
            shards.add(Connector.HOME);
        }
        for (FunctionCall function : calls.getCalls()) {
            admitCall(function);
        }
        if (hasUnknownOids) {
            objects.resolver.requireAllObjectsOnHome();
        }
        if (shards.size() > 1 || remainder.appliesEverywhere()) {
            throw createRoutingRefusal();
        }
        String shard = shards.iterator().next();
        return statement.route(
                remainder, new Call(calls.allocateOids(), call.parameters(), getKeyOf(shard)), (physical, sql) -> {
                    // The key may have moved, and currval or lastval leads to the shard of the previous statement.
                    if (!shard.equals(objects.resolver.findShard(physical))) {
                        throw createRoutingRefusal();
                    }
                    return execution.run(physical, sql);
                });
    }

    private void admitCall(FunctionCall function) throws SQLException {
        Reference reference = function.takesOid() ? findReference(function) : null;
        String shard = Connector.HOME;
        if (function.getUse() == LargeObjectUse.CREATE) {
            objects.admitCreation();
        } else if (function.getUse() == LargeObjectUse.WRITE) {
            objects.admitChange(reference);
        } else if (reference != null) {
            shard = objects.resolver.resolveForRead(reference);
        }
        shards.add(shard);
        if (!function.name().text().equals("lo_get")) {
            shards.add(Connector.HOME); // Later statements look for a descriptor on home.
        }
    }

    /** Returns null for NULL, for a column of home's tables, and for an OID that is not known before the statement runs. */
    private @Nullable Reference findReference(FunctionCall function) throws SQLException {
        Word constant = function.findConstantArgument();
        if (constant == null) {
            boolean readsHomeTable =
                    remainder.reach().unsharded() != null || remainder.reach().reference() != null;
            hasUnknownOids |= !(readsHomeTable && function.hasColumnArgument());
            return null;
        }
        Object value = constant.kind() == Word.Kind.PARAMETER ? getParameter(constant) : constant.text();
        if (value == null || !OID.matcher(value.toString()).matches()) {
            hasUnknownOids |= value != null;
            return null;
        }
        return objects.resolver.getReference(Long.parseLong(value.toString()), Key.firm(call.key()));
    }

    private @Nullable Object getParameter(Word parameter) throws SQLException {
        int index = Integer.parseInt(parameter.text());
        if (call.parameters() == null || !call.parameters().has(index)) {
            throw Parameters.missing(index);
        }
        return call.parameters().valueAt(index);
    }

    /** Returns a key that routes a statement to {@code shard}. */
    private Key getKeyOf(String shard) {
        Ranges ranges = statement.connection.router.view().cluster().ring().rangesOf(shard);
        return shard.equals(Connector.HOME) || ranges.isEmpty()
                ? Key.NONE
                : new Key.Token(ranges.list().getFirst().from());
    }

    private static SQLException createRoutingRefusal() {
        return new StatementRefusedException(
                "The statement cannot run as a whole on the shard that has its large object. Call the large object function in a statement of its own, or use getBlob, getClob or the LargeObjectManager.");
    }
}
