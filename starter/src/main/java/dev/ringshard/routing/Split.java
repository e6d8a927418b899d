package dev.ringshard.routing;

import dev.ringshard.jdbc.SqlFunction;
import dev.ringshard.router.Key;
import dev.ringshard.router.Plan;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Sends the entries of one call, each with its own key, to their shards in one transaction. */
final class Split {
    /** The entries that one statement on one shard takes, by their places in the call. */
    record Share(Link link, List<Integer> entries) {}

    private final Outcome outcome;
    private final Binding binding;
    private final List<Share> shares = new ArrayList<>();

    /** For each entry, the place of its share. */
    private final List<Integer> turns = new ArrayList<>();

    private final Map<Link, Integer> latest = new HashMap<>();
    private final List<Claim> claims = new ArrayList<>();

    Split(Outcome outcome) {
        this.outcome = outcome;
        this.binding = outcome.owner.connection.binding;
    }

    /** Adds the next entry. With {@code inSequence}, it shares a statement only with the entry just before it. */
    void add(Plan plan, Key key, boolean inSequence) throws SQLException {
        Link link = binding.begin(plan, key, false);
        Claim claim = binding.claims.current();
        if (claim != null) {
            claims.add(claim);
        }
        Integer place = latest.get(link);
        if (place == null || (inSequence && place != shares.size() - 1)) {
            place = shares.size();
            shares.add(new Share(link, new ArrayList<>()));
            latest.put(link, place);
        }
        shares.get(place).entries().add(turns.size());
        turns.add(place);
    }

    List<Share> shares() {
        return shares;
    }

    int shareOf(int entry) {
        return turns.get(entry);
    }

    /**
     * Runs a statement for each share. One thread runs all of a shard's statements, in the order of their entries. With
     * {@code locksRows} the shards take turns, always in the same order.
     */
    <S extends Statement, R> List<R> run(List<S> statements, boolean locksRows, SqlFunction<S, R> execution)
            throws SQLException {
        binding.transaction.writes++;
        List<R> results = new ArrayList<>(Collections.nCopies(shares.size(), null));
        Map<String, List<Integer>> indexesByShard = IntStream.range(0, shares.size())
                .boxed()
                .collect(Collectors.groupingBy(
                        index -> shares.get(index).link().shard, TreeMap::new, Collectors.toList()));
        List<List<Integer>> groups = List.copyOf(indexesByShard.values());
        SqlFunction<List<Integer>, Boolean> runGroup = indexes -> {
            for (int index : indexes) {
                results.set(index, outcome.crew.execute(statements.get(index), execution));
            }
            return true;
        };
        try {
            if (locksRows) {
                outcome.crew.inTurn(groups, runGroup);
            } else {
                outcome.crew.atOnce(groups, runGroup);
            }
        } catch (SQLException e) {
            throw claims.stream()
                    .distinct()
                    .map(claim -> claim.doubt(e, outcome.owner.connection.router, false))
                    .filter(doubt -> !doubt.equals(e))
                    .findFirst()
                    .orElse(e);
        }
        for (Claim claim : claims) {
            claim.confirm(false);
        }
        return results;
    }

    <S extends Statement> S keep(S statement, Share share) throws SQLException {
        outcome.keep(statement, share.link());
        outcome.owner.applyOptions(statement);
        statement.setFetchSize(0);
        return statement;
    }
}
