package dev.ringshard.key;

/**
 * A unique column of a sharded table, other than its key. One value leads to one key, for that table and for any whose
 * foreign key refers to the column. All four parts are SQL.
 */
public record Locator(String table, String column, String type, String key) {}
