package dev.ringshard.frameworks.shop.datajdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ringshard.frameworks.Scenario;
import dev.ringshard.frameworks.shop.ShopScenarios;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.dao.OptimisticLockingFailureException;
import org.springframework.data.domain.Page;
import org.springframework.data.domain.PageRequest;
import org.springframework.data.domain.Sort;

class SpringDataJdbcTest extends ShopScenarios {
    @Autowired
    MemberRepository members;

    @Autowired
    TicketRepository tickets;

    @Scenario
    void anAggregateWhoseKeyIsGeneratedIsSavedWhole() {
        assertGeneratesKeys("members", name -> {
            Member saved = members.save(
                    new Member(null, name, null, Set.of(new Member.Address("Oslo"), new Member.Address("Lima"))));
            assertThat(members.findById(saved.id())).contains(saved);
            return saved.id();
        });
    }

    @Scenario
    void anOldVersionIsNeitherSavedNorDeleted() {
        Member first = members.save(new Member(null, "Ada", null, Set.of(new Member.Address("Oslo"))));
        Member second =
                members.save(new Member(first.id(), "Eve", first.version(), Set.of(new Member.Address("Lima"))));

        assertThatThrownBy(() -> members.save(first)).isInstanceOf(OptimisticLockingFailureException.class);
        assertThatThrownBy(() -> members.delete(first)).isInstanceOf(OptimisticLockingFailureException.class);
        assertThat(members.findById(first.id())).contains(second);
        members.delete(second);
        assertThat(members.existsById(first.id())).isFalse();
    }

    @Scenario
    void anAggregateIsFoundChangedAndDeletedByItsOwnId() {
        long customer = newCustomer();
        Ticket saved = tickets.save(ticket(null, customer, "late", "sorry", "sent"));
        assertThat(tickets.findById(saved.id())).contains(saved);

        Ticket changed = tickets.save(ticket(saved.id(), customer, "arrived", "thanks"));
        assertThat(tickets.findById(saved.id())).contains(changed);
        assertThat(repliesOf(customer)).containsExactly("thanks");

        tickets.deleteById(saved.id());
        assertThat(tickets.findById(saved.id())).isEmpty();
        assertThat(repliesOf(customer)).isEmpty();
    }

    @Scenario
    void derivedAndWrittenQueriesFindTheirKey() {
        long customer = newCustomer();
        tickets.saveAll(List.of(
                ticket(null, customer, "a", "one"), ticket(null, customer, "b", "two"), ticket(null, customer, "c")));
        tickets.save(ticket(null, newCustomerBeside(customer), "a"));

        assertThat(tickets.escalateAll(customer)).isEqualTo(3);
        assertThat(tickets.existsByCustomerIdAndSubject(customer, "C")).isTrue();
        Page<Ticket> page = tickets.findByCustomerId(customer, PageRequest.of(0, 2, Sort.by("subject")));
        assertThat(page.getContent())
                .map(ticket -> ticket.subject() + ticket.replies().getFirst().body())
                .containsExactly("Aone", "Btwo");
        assertThat(page.getTotalElements()).isEqualTo(3);
        assertThat(tickets.deleteByCustomerId(customer)).isEqualTo(3);
        assertThat(repliesOf(customer)).isEmpty();
    }

    @Scenario
    void aggregatesOfSeveralKeysAreSavedAndFoundTogether() {
        long ada = newCustomer();
        long bob = newCustomerApartFrom(ada);

        List<Ticket> saved = tickets.saveAll(List.of(ticket(null, ada, "a", "x", "y"), ticket(null, bob, "b", "z")));

        assertThat(tickets.findAllById(saved.stream().map(Ticket::id).toList()))
                .containsExactlyInAnyOrderElementsOf(saved);
        assertThat(tickets.count()).isGreaterThanOrEqualTo(2);
    }

    private static Ticket ticket(Long id, long customer, String subject, String... replies) {
        return new Ticket(
                id,
                customer,
                subject,
                Stream.of(replies).map(body -> new Ticket.Reply(customer, body)).toList());
    }

    private List<String> repliesOf(long customer) {
        return stored(customer, "SELECT body FROM ticket_replies WHERE customer_id = ?");
    }
}
