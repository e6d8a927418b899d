package dev.ringshard.frameworks.shop.sql;

import org.jooq.TableField;
import org.jooq.UniqueKey;
import org.jooq.impl.CustomTable;
import org.jooq.impl.DSL;
import org.jooq.impl.Internal;
import org.jooq.impl.SQLDataType;
import org.jooq.impl.UpdatableRecordImpl;

/** The table and its record, as jOOQ's generator would write them. */
final class Notes extends CustomTable<Notes.Note> {
    static final Notes NOTES = new Notes();
    private static final long serialVersionUID = 1;

    final TableField<Note, Long> id = createField(DSL.name("id"), SQLDataType.BIGINT.generatedByDefaultAsIdentity());
    final TableField<Note, Long> customerId = createField(DSL.name("customer_id"), SQLDataType.BIGINT);
    final TableField<Note, String> body = createField(DSL.name("body"), SQLDataType.CLOB);

    static final class Note extends UpdatableRecordImpl<Note> {
        private static final long serialVersionUID = 1;

        Note() {
            super(NOTES);
        }
    }

    private Notes() {
        super(DSL.name("notes"), DSL.schema(DSL.name("public")));
    }

    @Override
    public Class<Note> getRecordType() {
        return Note.class;
    }

    @Override
    public UniqueKey<Note> getPrimaryKey() {
        return Internal.createUniqueKey(this, id);
    }
}
