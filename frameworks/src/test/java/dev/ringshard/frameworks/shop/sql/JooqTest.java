package dev.ringshard.frameworks.shop.sql;

import static dev.ringshard.frameworks.shop.sql.Notes.NOTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.jooq.impl.DSL.field;
import static org.jooq.impl.DSL.multiset;
import static org.jooq.impl.DSL.select;
import static org.jooq.impl.DSL.table;

import dev.ringshard.frameworks.Scenario;
import dev.ringshard.frameworks.shop.ShopScenarios;
import java.util.List;
import org.jooq.DSLContext;
import org.jooq.Field;
import org.jooq.Table;
import org.jooq.impl.DSL;
import org.springframework.beans.factory.annotation.Autowired;

class JooqTest extends ShopScenarios {
    private static final Table<?> CUSTOMERS = table(DSL.name("customers"));
    private static final Field<Long> ID = field(DSL.name("customers", "id"), Long.class);
    private static final Field<String> NAME = field(DSL.name("customers", "name"), String.class);

    @Autowired
    DSLContext dsl;

    @Scenario
    void aRecordIsStoredRefreshedAndDeletedByItsPrimaryKey() {
        long customer = newCustomer();
        Notes.Note note = note(customer, "a");

        note.store();
        note.set(NOTES.body, "b");
        note.store();
        assertThat(notesOf(customer)).containsExactly("b");
        dsl.update(NOTES)
                .set(NOTES.body, "c")
                .where(NOTES.customerId.eq(customer))
                .execute();
        note.refresh();
        assertThat(note.get(NOTES.body)).isEqualTo("c");
        assertThat(note.delete()).isEqualTo(1);
        assertThat(notesOf(customer)).isEmpty();
    }

    @Scenario
    void joinsCountsAndMultisetsFindTheirKey() {
        long customer = newCustomer();
        dsl.insertInto(NOTES, NOTES.customerId, NOTES.body)
                .values(customer, "a")
                .values(customer, "b")
                .execute();
        note(newCustomerBeside(customer), "other").store();

        assertThat(dsl.select(NAME.concat(NOTES.body))
                        .from(CUSTOMERS)
                        .join(NOTES)
                        .on(NOTES.customerId.eq(ID))
                        .where(ID.eq(customer))
                        .orderBy(NOTES.body)
                        .limit(1)
                        .offset(1)
                        .fetchSingle()
                        .value1())
                .isEqualTo("Adab");
        assertThat(dsl.fetchCount(dsl.selectFrom(NOTES).where(NOTES.customerId.eq(DSL.inline(customer)))))
                .isEqualTo(2);
        assertThat(dsl.fetchExists(NOTES, NOTES.customerId.eq(customer))).isTrue();
        assertThat(dsl.select(multiset(select(NOTES.body).from(NOTES).where(NOTES.customerId.eq(ID))))
                        .from(CUSTOMERS)
                        .where(ID.eq(customer))
                        .fetchSingle()
                        .value1()
                        .getValues(NOTES.body))
                .containsExactlyInAnyOrder("a", "b");
    }

    @Scenario
    void anUpsertAddsToItsRow() {
        long customer = newCustomer();
        Field<Long> key = field(DSL.name("balances", "customer_id"), Long.class);
        Field<Integer> amount = field(DSL.name("balances", "amount"), Integer.class);

        for (int i = 0; i < 2; i++) {
            dsl.insertInto(table(DSL.name("balances")), key, amount)
                    .values(customer, 5)
                    .onConflict(key)
                    .doUpdate()
                    .set(amount, amount.plus(DSL.excluded(amount)))
                    .execute();
        }

        assertThat(stored(customer, "SELECT amount FROM balances WHERE customer_id = ?"))
                .containsExactly("10");
    }

    @Scenario
    void batchesRunPreparedAndAsText() {
        long customer = newCustomer();

        dsl.batchInsert(note(customer, "a"), note(customer, "b")).execute();
        dsl.batch(
                        dsl.insertInto(NOTES).set(note(customer, "c")),
                        dsl.deleteFrom(NOTES).where(NOTES.customerId.eq(customer), NOTES.body.eq("a")))
                .execute();

        assertThat(notesOf(customer)).containsExactly("b", "c");
    }

    @Scenario
    void aGeneratedKeyIsReturned() {
        assertGeneratesKeys(
                "customers",
                name -> dsl.insertInto(CUSTOMERS)
                        .set(NAME, name)
                        .returningResult(ID)
                        .fetchSingle()
                        .value1());
    }

    @Scenario
    void aQueryOverAllKeysSeesEveryShard() {
        long ada = newCustomer();
        String body = "about " + ada;
        dsl.insertInto(NOTES, NOTES.customerId, NOTES.body)
                .values(ada, body)
                .values(newCustomerApartFrom(ada), body)
                .execute();

        assertThat(dsl.fetchCount(NOTES, NOTES.body.eq(body))).isEqualTo(2);
    }

    @Scenario
    void aTransactionWritesOnTwoShards() {
        long ada = newCustomer();
        long bob = newCustomerApartFrom(ada);

        transaction.executeWithoutResult(status ->
                List.of(ada, bob).forEach(customer -> note(customer, "a").store()));

        assertThat(List.of(notesOf(ada), notesOf(bob))).containsOnly(List.of("a"));
    }

    private Notes.Note note(long customer, String body) {
        return dsl.newRecord(NOTES).with(NOTES.customerId, customer).with(NOTES.body, body);
    }
}
