package dev.ringshard.sql;

import java.util.List;

/**
 * One statement that a migration runs, by itself or inside procedural code, and where its rows go.
 *
 * @param sql plain SQL. A statement that creates a table from a query is given as an INSERT into that table
 * @param filled the relations that it inserts into, or creates from a query
 * @param sources the relations whose rows drive it, which those in EXISTS, IN or a scalar subquery do not
 * @param loops the enclosing loops over a query, the innermost first
 * @param resultIsUsed it is a write, and the code uses its row count, FOUND or RETURNING values
 */
public record DataFlow(
        Kind kind,
        String sql,
        List<Name> filled,
        List<Name> sources,
        Mentions mentions,
        List<Loop> loops,
        boolean resultIsUsed) {

    /** {@code FOR variables IN query LOOP}. A single variable may be a record. */
    public record Loop(List<String> variables, String query) {}

    /** Stands for each computed part of a statement that is built at run time. */
    public static final String PLACEHOLDER = "ringshard_placeholder";

    public enum Kind {
        /** INSERT, UPDATE, DELETE or MERGE. */
        WRITE,
        /** A query whose rows go to the migration's code. */
        ROWS,
        /** A query whose result goes into a variable or a condition. */
        VALUE,
        DEFINITION,
        /** Its result is not used, though the functions that it calls may write. */
        OTHER
    }

    /** Returns a flow for each statement that runs now. The body of a DO block does, and that of a function does not. */
    public static List<DataFlow> scanScript(String sql) {
        return new DataFlowScanner(sql).scanScript();
    }

    /** Returns the flows of the SQL that a statement passes as a string, to a function that may run it. */
    public static List<DataFlow> scanArguments(String sql) {
        return new DataFlowScanner(sql).scanTemplate(Lexer.split(sql));
    }

    /** Returns a flow for each statement in the body of a SQL or PL/pgSQL function. */
    public static List<DataFlow> scanBody(String body) {
        return new DataFlowScanner(body).scanBody();
    }
}
