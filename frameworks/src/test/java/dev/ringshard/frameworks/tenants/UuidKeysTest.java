package dev.ringshard.frameworks.tenants;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.frameworks.Scenario;
import dev.ringshard.frameworks.Scenarios;
import dev.ringshard.frameworks.TestShards;
import java.util.HashSet;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.ActiveProfiles;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

@SpringBootTest
@ActiveProfiles("tenants")
@DirtiesContext
class UuidKeysTest extends Scenarios {
    private static final TestShards DATABASES = new TestShards();

    @Autowired
    TenantRepository tenants;

    @Autowired
    ProjectRepository projects;

    @Autowired
    JdbcClient jdbc;

    @DynamicPropertySource
    static void configure(DynamicPropertyRegistry properties) {
        DATABASES.configure(properties);
    }

    @Override
    protected TestShards databases() {
        return DATABASES;
    }

    @Scenario
    void aKeyThatHibernateGeneratesIsSavedWithWhatCascadesFromIt() {
        onTwoShards(() -> {
            Tenant tenant = new Tenant();
            tenant.name = "Acme";
            Project project = new Project();
            project.name = "rocket";
            project.tenant = tenant;
            tenant.projects.add(project);
            tenants.save(tenant);

            Project found = projects.findById(project.id).orElseThrow();
            assertThat(found.tenant.name).isEqualTo("Acme");
            found.name = "anvil";
            projects.save(found);
            assertThat(projects.findByTenantId(tenant.id))
                    .map(each -> each.name)
                    .containsExactly("anvil");
            return tenant.id;
        });
    }

    @Scenario
    void aKeyThatTheDatabaseGeneratesIsReturned() {
        onTwoShards(() -> {
            UUID id = jdbc.sql("INSERT INTO tenants (name) VALUES ('Initech') RETURNING id")
                    .query(UUID.class)
                    .single();
            assertThat(tenants.findById(id).orElseThrow().name).isEqualTo("Initech");
            return id;
        });
    }

    private void onTwoShards(Supplier<UUID> newTenant) {
        Set<String> reached = new HashSet<>();
        while (reached.size() < 2) {
            reached.add(shards.shardOf(newTenant.get()));
        }
    }
}
