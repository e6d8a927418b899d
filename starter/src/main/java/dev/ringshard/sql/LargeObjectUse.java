package dev.ringshard.sql;

import java.util.Collection;
import java.util.Comparator;
import java.util.Set;

/** What some SQL does with large objects. Of several uses, the last listed here counts. */
public enum LargeObjectUse {
    NONE,
    READ,
    WRITE,

    /** It creates an object and lets the server choose the OID, which another shard may use too. */
    CREATE;

    private static final String ALLOCATOR = "allocate_large_object_oid";
    private static final Set<String> CATALOG_TABLES = Set.of("pg_largeobject", "pg_largeobject_metadata");

    public static LargeObjectUse ofFunction(String function) {
        return switch (function) {
            case "lo_get",
                    "lo_export",
                    "lo_open",
                    "lo_close",
                    "loread",
                    "lo_lseek",
                    "lo_lseek64",
                    "lo_tell",
                    "lo_tell64" -> READ;
            case "lo_put", "lo_unlink", "lowrite", "lo_truncate", "lo_truncate64" -> WRITE;
            case "lo_creat", "lo_create", "lo_from_bytea", "lo_import" -> CREATE;
            default -> NONE;
        };
    }

    /** Returns the use by the SQL's own text, without the routines and views that it names. */
    public static LargeObjectUse of(Mentions mentions) {
        Collection<String> functions = mentions.functions();
        LargeObjectUse use = functions.stream()
                .map(LargeObjectUse::ofFunction)
                .max(Comparator.naturalOrder())
                .orElse(NONE);
        if (use == CREATE && functions.contains(ALLOCATOR)) {
            return WRITE;
        }
        return mentions.relations().stream().anyMatch(name -> CATALOG_TABLES.contains(name.name()))
                ? use.plus(READ)
                : use;
    }

    public LargeObjectUse plus(LargeObjectUse other) {
        return compareTo(other) >= 0 ? this : other;
    }
}
