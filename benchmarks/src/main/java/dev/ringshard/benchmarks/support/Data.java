package dev.ringshard.benchmarks.support;

import dev.ringshard.testkit.Database;
import java.util.Map;

/** A benchmark's tables and rows. Its keys are numbered from 1, and SQL knows a row's number as {@code key}. */
public interface Data {
    /** Returns the SQL that creates the tables. */
    String tables();

    /** Returns each table's key column. */
    Map<String, String> keyColumns();

    /** Returns SQL for a row's token. */
    String token();

    /** Fills empty tables with the rows that meet the condition, past any guard, and indexes them. */
    void load(Database shard, String condition);
}
