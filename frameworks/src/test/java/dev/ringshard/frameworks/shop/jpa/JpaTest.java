package dev.ringshard.frameworks.shop.jpa;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ringshard.frameworks.Scenario;
import dev.ringshard.frameworks.shop.ShopScenarios;
import jakarta.persistence.EntityManager;
import jakarta.persistence.LockModeType;
import jakarta.persistence.SchemaValidationException;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.hibernate.Hibernate;
import org.hibernate.Session;
import org.hibernate.SessionEventListener;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.context.ApplicationListener;
import org.springframework.context.PayloadApplicationEvent;
import org.springframework.context.event.ApplicationEventMulticaster;
import org.springframework.dao.DataAccessException;
import org.springframework.dao.OptimisticLockingFailureException;
import org.springframework.data.domain.Page;
import org.springframework.data.domain.PageRequest;
import org.springframework.data.domain.Sort;
import org.springframework.mock.web.MockHttpServletRequest;
import org.springframework.orm.jpa.support.OpenEntityManagerInViewInterceptor;
import org.springframework.web.client.RestClient;
import org.springframework.web.context.request.ServletWebRequest;
import org.springframework.web.context.request.WebRequest;

class JpaTest extends ShopScenarios {
    @Autowired
    CustomerRepository customers;

    @Autowired
    OrderRepository orders;

    @Autowired
    SellerRepository sellers;

    @Autowired
    Payments payments;

    @Autowired
    KeyedEntities keyedEntities;

    @Autowired
    EntityManager entities;

    @Autowired
    ApplicationEventMulticaster events;

    @Autowired
    OpenEntityManagerInViewInterceptor openInView;

    @LocalServerPort
    int port;

    @Scenario
    void savesAnOrderWithItsItemsAndFindsItByIdAlone() {
        long customer = newCustomer();
        long id = newOrder(customer, 2, 3);

        assertThat(quantitiesOf(customer)).containsExactly("2", "3");
        assertThat(orders.findById(id).orElseThrow().getCustomer().getId()).isEqualTo(customer);
        assertThat(orders.existsById(id)).isTrue();
        assertThat(orders.findById(-1L)).isEmpty();
        assertThat(orders.findAllById(List.of(id, newOrder(customer), -1L))).hasSize(2);
    }

    @Scenario
    void aReferenceEntityIsSavedWithAShardedOneJoinedLockedAndChanged() {
        Region region = new Region("north");
        long seller = transaction.execute(status -> {
            entities.persist(region);
            return sellers.save(new Seller("Ada", region)).getId();
        });
        transaction.executeWithoutResult(
                status -> entities.find(Region.class, region.getId(), LockModeType.PESSIMISTIC_WRITE)
                        .setName("south"));

        Region joined = sellers.findById(seller).orElseThrow().getRegion();
        assertThat(joined.getName()).isEqualTo("south");
        assertThat(joined.getVersion()).isEqualTo(1);
        assertThatThrownBy(() -> transaction.executeWithoutResult(
                        status -> entities.remove(entities.find(Region.class, region.getId()))))
                .hasStackTraceContaining("sellers_region_id_fkey");
    }

    @Scenario
    void aProxyGivesItsEntitysKeyAndNotZero() {
        long customer = newCustomerApartFrom(0);
        long orderId = newOrder(customer);

        transaction.executeWithoutResult(_ -> {
            KeyedOrder order = entities.getReference(KeyedOrder.class, orderId);
            // The first call loads the proxy, and the second reads a loaded one.
            assertThat(List.of(keyedEntities.countCustomers(order), keyedEntities.countCustomers(order)))
                    .containsOnly(1L);
        });
    }

    @Scenario
    void aPrimitiveIdGivesNoKeyUntilItIsGeneratedAndADetachedProxyGivesIt() {
        assertGeneratesKeys("sellers", name -> {
            long id = keyedEntities.save(new KeyedSeller(name));
            KeyedSeller detached = transaction.execute(_ -> entities.getReference(KeyedSeller.class, id));
            assertThat(keyedEntities.findName(detached)).isEqualTo(name);
            return id;
        });
    }

    @Scenario
    void derivedQueriesSeeOneCustomersRows() {
        long customer = newCustomer();
        List<Long> ids =
                Stream.generate(() -> newOrder(customer)).limit(3).sorted().toList();
        newOrder(newCustomerBeside(customer));

        assertThat(orders.findByCustomerIdOrderById(customer)).map(Order::getId).isEqualTo(ids);
        assertThat(orders.findByCustomerEmail(emailOf(customer)))
                .map(Order::getId)
                .hasSameElementsAs(ids);
        assertThat(orders.existsByCustomerIdAndStatus(customer, "new")).isTrue();
        assertThat(orders.existsByCustomerIdAndStatus(customer, "paid")).isFalse();
        assertThat(orders.countByCustomer(
                        customers.findByEmail(emailOf(customer)).orElseThrow()))
                .isEqualTo(3);
        Page<Order> page = orders.findByCustomerIdAndStatus(customer, "new", PageRequest.of(1, 1, Sort.by("id")));
        assertThat(page.getContent()).map(Order::getId).containsExactly(ids.get(1));
        assertThat(page.getTotalElements()).isEqualTo(3);
    }

    @Scenario
    void jpqlCriteriaAndNativeQueriesFindTheirKey() {
        long customer = newCustomer();
        newOrder(customer, 2, 3);
        newOrder(customer, 4);

        assertThat(orders.quantityBoughtBy(customer)).isEqualTo(9);
        assertThat(orders.markAll(customer, "held")).isEqualTo(2);
        assertThat(orders.statusesOf(customer)).containsExactly("held");
        assertThat(orders.findAll(
                        (order, query, is) -> is.equal(order.get("customer").get("id"), customer)))
                .hasSize(2);
        transaction.executeWithoutResult(status -> {
            try (Stream<Order> stream = orders.streamByCustomerId(customer)) {
                assertThat(stream.map(order -> order.getItems().size())).containsExactlyInAnyOrder(1, 2);
            }
        });
    }

    @Scenario
    void lazyAndEagerLoadsReachShardedAndUnshardedTables() {
        long customer = newCustomer();
        long id = newOrder(customer, 2);

        long itemId = transaction.execute(status -> {
            Order order = orders.getReferenceById(id);
            assertThat(order.getCustomer().getName()).isEqualTo("Ada");
            assertThat(order.getCustomer().getOrders()).hasSize(1);
            assertThat(order.getItems())
                    .map(item -> item.getProduct().getName())
                    .containsExactly("tea");
            return order.getItems().getFirst().getId();
        });

        assertThat(entities.find(OrderItem.class, itemId).getOrder().getStatus())
                .isEqualTo("new");
        Order whole = orders.findWithItemsById(id).orElseThrow();
        assertThat(whole.getItems()).map(OrderItem::getQuantity).containsExactly(2);
        assertThat(whole.getCustomer().getEmail()).isEqualTo(emailOf(customer));
        transaction.executeWithoutResult(status -> assertThat(session()
                        .bySimpleNaturalId(Customer.class)
                        .load(emailOf(customer))
                        .getId())
                .isEqualTo(customer));
    }

    @Scenario
    void oneCustomersCollectionsAreFetchedInABatchOrBySubselect() {
        long customer = newCustomer();
        newOrder(customer, 1);
        newOrder(customer, 2, 3);

        for (Consumer<Session> fetching : List.<Consumer<Session>>of(
                session -> session.setFetchBatchSize(10), session -> session.setSubselectFetchingEnabled(true))) {
            transaction.executeWithoutResult(status -> {
                fetching.accept(session());
                List<Order> both = orders.findByCustomerIdOrderById(customer);
                Hibernate.initialize(both.getFirst().getItems());
                assertThat(Hibernate.isInitialized(both.get(1).getItems())).isTrue();
                assertThat(both)
                        .flatMap(Order::getItems)
                        .map(OrderItem::getQuantity)
                        .containsExactlyInAnyOrder(1, 2, 3);
            });
        }
    }

    @Scenario
    void dirtyCheckingFlushesAtCommitAndWritesTheKeyUnchanged() {
        long customer = newCustomer();
        long id = newOrder(customer);

        payments.pay(id);
        assertThat(ordersOf(customer)).containsExactly("paid 1");
        payments.cancelAll(customer);
        assertThat(ordersOf(customer)).containsExactly("cancelled 2");
    }

    @Scenario
    void aDetachedEntityIsMergedUnlessItsVersionIsOld() {
        long customer = newCustomer();
        Order detached = orders.findWithItemsById(newOrder(customer, 1)).orElseThrow();
        detached.setStatus("packed");
        detached.getItems().getFirst().setQuantity(5);

        assertThat(orders.save(detached).getVersion()).isEqualTo(1);
        assertThatThrownBy(() -> orders.save(detached)).isInstanceOf(OptimisticLockingFailureException.class);
        assertThat(ordersOf(customer)).containsExactly("packed 1");
        assertThat(quantitiesOf(customer)).containsExactly("5");
    }

    @Scenario
    void aVersionThatChangesBeforeTheFlushFailsTheCommit() {
        long customer = newCustomer();
        long id = newOrder(customer);

        assertThatThrownBy(() -> transaction.executeWithoutResult(status -> {
                    orders.findById(id).orElseThrow().setStatus("lost");
                    CompletableFuture.runAsync(() -> payments.pay(id)).join();
                }))
                .isInstanceOf(OptimisticLockingFailureException.class);
        assertThat(ordersOf(customer)).containsExactly("paid 1");
    }

    @Scenario
    void aPessimisticLockKeepsOthersOut() {
        long id = newOrder(newCustomer());

        transaction.executeWithoutResult(status -> {
            assertThat(orders.findLockedById(id)).isPresent();
            assertThat(CompletableFuture.supplyAsync(
                                    () -> jdbc.sql("SELECT id FROM orders WHERE id = ? FOR UPDATE SKIP LOCKED")
                                            .param(id)
                                            .query()
                                            .listOfRows())
                            .join())
                    .isEmpty();
        });
    }

    @Scenario
    void entitiesWithAPartitionKeyAreInsertedUpdatedAndDeletedInBatches() {
        long customer = newCustomer();
        long id = newOrder(customer);

        assertThat(batchesOf(id, order -> IntStream.range(0, 30).forEach(i -> order.add(tea(), 1))))
                .isEqualTo(2);
        assertThat(batchesOf(id, order -> order.getItems().forEach(item -> item.setQuantity(7))))
                .isEqualTo(2);
        assertThat(quantitiesOf(customer)).hasSize(30).containsOnly("7");
        assertThat(batchesOf(id, order -> order.getItems().subList(0, 20).clear()))
                .isEqualTo(1);
        assertThat(quantitiesOf(customer)).hasSize(10);
    }

    @Scenario
    void entitiesWithoutAPartitionKeyAreUpdatedAndDeletedInBatches() {
        long customer = newCustomer();
        long id = newOrder(customer, 1);
        newOrder(customer, 2);
        newOrder(customer, 3);

        assertThat(batchesOf(id, order -> order.getCustomer().getOrders().forEach(each -> each.setStatus("sent"))))
                .isEqualTo(1);
        assertThat(ordersOf(customer)).containsExactly("sent 1", "sent 1", "sent 1");
        orders.deleteById(id);
        assertThat(orders.deleteByCustomerId(customer)).isEqualTo(2);
        assertThat(ordersOf(customer)).isEmpty();
        assertThat(quantitiesOf(customer)).isEmpty();
    }

    @Scenario
    void aKeyFromAnIdentityColumnIsSavedWithWhatCascadesFromIt() {
        assertGeneratesKeys("customers", name -> {
            Customer customer = new Customer(name);
            customer.getTags().addAll(List.of("a", "b"));
            customer.getOrders().add(new Order(customer));
            long id = customers.save(customer).getId();
            assertThat(ordersOf(id)).containsExactly("new 0");
            assertThat(stored(id, "SELECT tag FROM customer_tags WHERE customer_id = ? ORDER BY 1"))
                    .containsExactly("a", "b");
            return id;
        });
    }

    /** Under a key, the optimizer draws its next ids from that key's shard. */
    @Scenario
    void keysFromThePooledOptimizerAreUniqueWhicheverShardGaveThem() {
        long customer = newCustomer();
        assertGeneratesKeys("sellers", name -> sellers.save(new Seller(name)).getId());
        assertGeneratesKeys(
                "sellers",
                name -> transaction.execute(status -> shards.call(
                        customer, () -> sellers.save(new Seller(name)).getId())));
    }

    @Scenario
    void whatSpansKeysJustWorks() {
        long ada = newCustomer();
        long bob = newCustomerApartFrom(ada);
        List<Long> ids = List.of(newOrder(ada, 2), newOrder(bob), newOrder(ada));
        String status = "sent " + ada;

        transaction.executeWithoutResult(_ -> orders.findAllById(ids).forEach(order -> order.setStatus(status)));

        assertThat(orders.findByStatus(status)).map(Order::getId).containsExactlyInAnyOrderElementsOf(ids);
        Page<Order> page = orders.findAll(
                (order, query, builder) -> builder.equal(order.get("status"), status),
                PageRequest.of(1, 2, Sort.by("id")));
        assertThat(page.getTotalElements()).isEqualTo(3);
        assertThat(page).map(Order::getId).containsExactly(Collections.max(ids));
        assertThat(orders.findAll(PageRequest.of(0, 3, Sort.by("id").descending())))
                .map(Order::getId)
                .hasSize(3)
                .isSortedAccordingTo(Comparator.reverseOrder());
        assertThat(orders.count()).isGreaterThanOrEqualTo(3);
        assertThat(entities.createQuery(
                                "from OrderItem i join fetch i.product where i.customerId = " + ada, OrderItem.class)
                        .getResultList())
                .map(OrderItem::getQuantity)
                .containsExactly(2);
    }

    @Scenario
    void aTransactionWritesOnTwoShardsOrOnNeither() {
        long ada = newCustomer();
        long bob = newCustomerApartFrom(ada);
        List<Long> ids = List.of(newOrder(ada), newOrder(bob));

        transaction.executeWithoutResult(status -> {
            ids.forEach(id -> orders.saveAndFlush(payments.pay(id)));
            status.setRollbackOnly();
        });
        assertThat(List.of(ordersOf(ada), ordersOf(bob))).containsOnly(List.of("new 0"));

        transaction.executeWithoutResult(status -> ids.forEach(id -> orders.saveAndFlush(payments.pay(id))));
        assertThat(List.of(ordersOf(ada), ordersOf(bob))).containsOnly(List.of("paid 1"));
    }

    @Scenario
    void theSchemaValidates() throws SchemaValidationException {
        entities.getEntityManagerFactory().getSchemaManager().validate();
    }

    @Scenario
    void oneRequestRunsTwoTransactionsForTwoKeysAndThenLoadsLazily() {
        long ada = newCustomer();
        long bob = newCustomerApartFrom(ada);

        assertPaysInOneRequest(ada, bob);
    }

    @Test
    void aRequestCarriesOnWhenItsKeysMoveBetweenItsTransactions() {
        long ada = newCustomer();
        String before = shards.shardOf(ada);
        AtomicBoolean moved = new AtomicBoolean();
        ApplicationListener<PayloadApplicationEvent<Object>> mover = ApplicationListener.forPayload(event -> {
            if (event instanceof PaymentController.Paid && !moved.getAndSet(true)) {
                moveEveryKey();
            }
        });
        events.addApplicationListener(mover);
        try {
            assertPaysInOneRequest(ada, newCustomerApartFrom(ada));
        } finally {
            events.removeApplicationListener(mover);
        }
        assertThat(shards.shardOf(ada)).isNotEqualTo(before);
    }

    private void assertPaysInOneRequest(long ada, long bob) {
        String[] receipt = RestClient.create()
                .post()
                .uri("http://127.0.0.1:{port}/payments", port)
                .body(List.of(newOrder(ada, 2), newOrder(bob, 3)))
                .retrieve()
                .body(String[].class);

        assertThat(receipt).containsExactly("2 tea for " + emailOf(ada), "3 tea for " + emailOf(bob));
        assertThat(ordersOf(ada)).containsExactly("paid 1");
        assertThat(ordersOf(bob)).containsExactly("paid 1");
    }

    @Test
    void aFindThatFailsThrowsAndDoesNotReportTheRowAsAbsent() {
        long customer = newCustomer();
        transaction.executeWithoutResult(status -> {
            assertThatThrownBy(() -> shards.call(
                            customer, () -> jdbc.sql("SELECT 1 / 0").query().listOfRows()))
                    .hasStackTraceContaining("division by zero");
            assertThatThrownBy(() -> customers.findById(customer))
                    .isInstanceOf(DataAccessException.class)
                    .hasStackTraceContaining("aborted");
            status.setRollbackOnly();
        });
    }

    @Test
    void openInViewCannotWriteBackAnEntityThatMayComeFromAStandby() {
        long customer = newCustomer();
        long id = newOrder(customer);
        Runnable readAndPay = () -> {
            orders.findCopyById(id);
            transaction.executeWithoutResult(
                    status -> orders.findById(id).orElseThrow().setStatus("paid"));
        };

        WebRequest request = new ServletWebRequest(new MockHttpServletRequest());
        openInView.preHandle(request);
        try {
            assertThatThrownBy(readAndPay::run).hasStackTraceContaining("spring.jpa.open-in-view=false");
        } finally {
            openInView.afterCompletion(request, null);
        }
        assertThat(ordersOf(customer)).containsExactly("new 0");

        readAndPay.run();
        assertThat(ordersOf(customer)).containsExactly("paid 1");
    }

    private long newOrder(long customer, int... quantities) {
        Order order = new Order(customers.getReferenceById(customer));
        Arrays.stream(quantities).forEach(quantity -> order.add(tea(), quantity));
        return orders.save(order).getId();
    }

    /** Changes an order in a transaction, and returns how many JDBC batches that took. */
    private int batchesOf(long orderId, Consumer<Order> change) {
        AtomicInteger batches = new AtomicInteger();
        transaction.executeWithoutResult(status -> {
            session().addEventListeners(new SessionEventListener() {
                @Override
                public void jdbcExecuteBatchStart() {
                    batches.incrementAndGet();
                }
            });
            change.accept(orders.findById(orderId).orElseThrow());
        });
        return batches.get();
    }

    private Session session() {
        return entities.unwrap(Session.class);
    }

    private Product tea() {
        return entities.getReference(Product.class, 1L);
    }

    private List<String> ordersOf(long customer) {
        return stored(customer, "SELECT status || ' ' || version FROM orders WHERE customer_id = ?");
    }

    private List<String> quantitiesOf(long customer) {
        return stored(customer, "SELECT quantity FROM order_items WHERE customer_id = ? ORDER BY 1");
    }
}
