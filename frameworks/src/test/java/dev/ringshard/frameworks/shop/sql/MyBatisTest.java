package dev.ringshard.frameworks.shop.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.frameworks.Scenario;
import dev.ringshard.frameworks.shop.ShopScenarios;
import dev.ringshard.frameworks.shop.sql.NoteMapper.Note;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.ibatis.session.ExecutorType;
import org.apache.ibatis.session.SqlSessionFactory;
import org.mybatis.spring.SqlSessionTemplate;
import org.springframework.beans.factory.annotation.Autowired;

class MyBatisTest extends ShopScenarios {
    @Autowired
    NoteMapper notes;

    @Autowired
    SqlSessionFactory sessions;

    @Scenario
    void aMapperInsertsFindsUpdatesAndDeletes() {
        long customer = newCustomer();
        Note note = new Note(customer, "a");

        notes.insert(note);
        assertThat(notes.rewrite(note.id, "b")).isEqualTo(1);
        assertThat(notes.find(note.id).orElseThrow().body).isEqualTo("b");
        assertThat(notes.count(customer)).isEqualTo(1);
        assertThat(notes.delete(note.id)).isEqualTo(1);
        assertThat(notes.delete(note.id)).isZero();
        assertThat(notesOf(customer)).isEmpty();
    }

    @Scenario
    void dynamicSqlIsRoutedWithOrWithoutTheKey() {
        long customer = newCustomer();

        assertThat(notes.insertAll(
                        List.of(new Note(customer, "a1"), new Note(customer, "a2"), new Note(customer, "b"))))
                .isEqualTo(3);
        assertThat(notes.search(customer, "a%")).containsExactly("a1", "a2");
        transaction.executeWithoutResult(
                status -> assertThat(notes.scan(customer)).containsExactly("a1", "a2", "b"));
        long other = newCustomerApartFrom(customer);
        assertThat(notes.insertAll(List.of(new Note(other, customer + " x"), new Note(customer, customer + " y"))))
                .isEqualTo(2);
        assertThat(notes.search(null, customer + " %")).containsExactly(customer + " x", customer + " y");
    }

    @Scenario
    void generatedKeysAreSetOnTheParameter() {
        assertGeneratesKeys("customers", name -> idAfter(notes::insertCustomer, name));
        assertGeneratesKeys("sellers", name -> idAfter(notes::insertSeller, name));
    }

    @Scenario
    void theBatchExecutorFlushesAtCommit() {
        long customer = newCustomer();
        NoteMapper batched = mapper(ExecutorType.BATCH);
        List<Note> three =
                Stream.of("a", "b", "c").map(body -> new Note(customer, body)).toList();

        transaction.executeWithoutResult(status -> three.forEach(batched::insert));
        transaction.executeWithoutResult(status -> {
            three.forEach(note -> batched.rewrite(note.id, note.body + "!"));
            batched.delete(three.get(1).id);
        });

        assertThat(notesOf(customer)).containsExactly("a!", "c!");
    }

    @Scenario
    void aBatchForTwoKeysGivesEachNoteItsOwnId() {
        long ada = newCustomer();
        List<Note> added = List.of(new Note(ada, "a"), new Note(newCustomerApartFrom(ada), "b"), new Note(ada, "c"));
        NoteMapper batched = mapper(ExecutorType.BATCH);

        transaction.executeWithoutResult(status -> added.forEach(batched::insert));

        assertThat(added).map(note -> notes.find(note.id).orElseThrow().body).containsExactly("a", "b", "c");
    }

    @Scenario
    void aReusedStatementFollowsItsKeyFromShardToShard() {
        long ada = newCustomer();
        long bob = newCustomerApartFrom(ada);
        notes.insert(new Note(ada, "a"));
        notes.insert(new Note(bob, "b"));
        NoteMapper reusing = mapper(ExecutorType.REUSE);

        transaction.executeWithoutResult(status -> {
            assertThat(reusing.search(ada, "%")).containsExactly("a");
            assertThat(reusing.search(bob, "%")).containsExactly("b");
            assertThat(reusing.search(ada, "_")).containsExactly("a");
        });
    }

    private NoteMapper mapper(ExecutorType executor) {
        return new SqlSessionTemplate(sessions, executor).getMapper(NoteMapper.class);
    }

    private static long idAfter(Consumer<Map<String, Object>> insert, String name) {
        Map<String, Object> row = new HashMap<>(Map.of("name", name));
        insert.accept(row);
        return (Long) row.get("id");
    }
}
