package dev.ringshard.benchmarks.frameworks;

import static java.util.Objects.requireNonNull;

import jakarta.persistence.EntityManagerFactory;
import java.util.Map;
import java.util.function.LongConsumer;
import javax.sql.DataSource;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.ComponentScan.Filter;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.FilterType;
import org.springframework.data.annotation.Id;
import org.springframework.data.jdbc.repository.config.AbstractJdbcConfiguration;
import org.springframework.data.jdbc.repository.config.EnableJdbcRepositories;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.data.relational.core.mapping.Table;
import org.springframework.data.repository.CrudRepository;
import org.springframework.jdbc.core.namedparam.NamedParameterJdbcTemplate;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.orm.jpa.LocalContainerEntityManagerFactoryBean;
import org.springframework.orm.jpa.vendor.HibernateJpaVendorAdapter;

/** The three frameworks over one DataSource. */
@Configuration
@EnableJpaRepositories(
        considerNestedRepositories = true,
        transactionManagerRef = "jpaTransactions",
        includeFilters = @Filter(type = FilterType.ASSIGNABLE_TYPE, classes = Frameworks.JpaCustomers.class))
@EnableJdbcRepositories(
        considerNestedRepositories = true,
        transactionManagerRef = "jdbcTransactions",
        includeFilters = @Filter(type = FilterType.ASSIGNABLE_TYPE, classes = Frameworks.JdbcCustomers.class))
class Frameworks extends AbstractJdbcConfiguration {
    enum Framework {
        JDBC_CLIENT,
        DATA_JDBC,
        JPA
    }

    @Table("customers")
    record Row(@Id long id, String name, long balance) {}

    interface JdbcCustomers extends CrudRepository<Row, Long> {}

    interface JpaCustomers extends JpaRepository<Customer, Long> {}

    /** Returns each framework's way to read one customer, its cheapest operation. */
    static Map<Framework, LongConsumer> over(DataSource source) {
        AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();
        context.getBeanFactory().registerSingleton("dataSource", source);
        context.register(Frameworks.class);
        context.refresh();
        JdbcClient client = JdbcClient.create(source);
        JdbcCustomers jdbc = context.getBean(JdbcCustomers.class);
        JpaCustomers jpa = context.getBean(JpaCustomers.class);
        return Map.of(
                Framework.JDBC_CLIENT,
                        id -> client.sql("SELECT id, name, balance FROM customers WHERE id = ?")
                                .param(id)
                                .query((row, n) -> new Row(row.getLong(1), row.getString(2), row.getLong(3)))
                                .single(),
                Framework.DATA_JDBC, id -> requireNonNull(jdbc.findById(id).orElse(null)),
                Framework.JPA, id -> requireNonNull(jpa.findById(id).orElse(null)));
    }

    @Bean
    NamedParameterJdbcTemplate jdbc(DataSource source) {
        return new NamedParameterJdbcTemplate(source);
    }

    @Bean
    JdbcTransactionManager jdbcTransactions(DataSource source) {
        return new JdbcTransactionManager(source);
    }

    @Bean
    LocalContainerEntityManagerFactoryBean entityManagerFactory(DataSource source) {
        LocalContainerEntityManagerFactoryBean factory = new LocalContainerEntityManagerFactoryBean();
        factory.setDataSource(source);
        factory.setPackagesToScan(Customer.class.getPackageName());
        factory.setJpaVendorAdapter(new HibernateJpaVendorAdapter());
        return factory;
    }

    @Bean
    JpaTransactionManager jpaTransactions(EntityManagerFactory factory) {
        return new JpaTransactionManager(factory);
    }
}
