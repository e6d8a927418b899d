package dev.ringshard.frameworks.lobs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.frameworks.Rebalance;
import dev.ringshard.frameworks.TestShards;
import dev.ringshard.jdbc.Connector;
import jakarta.persistence.EntityManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.hibernate.Hibernate;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;
import org.springframework.transaction.support.TransactionTemplate;

@SpringBootTest(
        properties = {
            "spring.main.web-application-type=none",
            "spring.flyway.locations=classpath:lobs",
            "spring.data.jdbc.repositories.enabled=false",
            "ringshard.tables.documents=id"
        })
@DirtiesContext
class HibernateLobTest {
    private static final TestShards DATABASES = new TestShards();

    @Autowired
    EntityManager entities;

    @Autowired
    TransactionTemplate transaction;

    @Autowired
    Connector connector;

    private long documentCount;

    @DynamicPropertySource
    static void configure(DynamicPropertyRegistry properties) {
        DATABASES.configure(properties);
    }

    @Test
    void everyKindOfLobKeepsItsContentBeforeDuringAndAfterAJob() throws SQLException {
        writeAndVerifyDocuments();
        try (Rebalance job = Rebalance.crawling(connector, DATABASES)) {
            job.holdInCopy();
            writeAndVerifyDocuments();
            job.holdAnnounced();
            writeAndVerifyDocuments();
        }
        writeAndVerifyDocuments();
    }

    private void writeAndVerifyDocuments() {
        for (int i = 0; i < 6; i++) {
            long id = ++documentCount;
            transaction.executeWithoutResult(_ -> entities.persist(createDocument(id)));
            transaction.executeWithoutResult(_ -> entities.find(Document.class, id).body = "body € " + id);
        }
        transaction.executeWithoutResult(_ -> {
            List<Document> loaded = new ArrayList<>();
            for (String order : List.of("id", "title")) {
                entities.clear();
                loaded.addAll(entities.createQuery("FROM Document ORDER BY " + order, Document.class)
                        .getResultList());
            }
            assertThat(loaded).hasSize(2 * (int) documentCount).allSatisfy(document -> {
                assertThat(document.body).isEqualTo("body € " + document.id);
                assertThat(document.summary).isEqualTo("summary " + document.id);
                assertThat(document.image).asString(UTF_8).isEqualTo("image " + document.id);
                assertThat(document.attachment.getBinaryStream()).hasContent("attachment " + document.id);
                assertThat(document.notes.getAsciiStream()).hasContent("notes " + document.id);
            });
        });
    }

    private static Document createDocument(long id) {
        Document document = new Document();
        document.id = id;
        document.title = "title " + id;
        document.body = "draft";
        document.summary = "summary " + id;
        document.image = ("image " + id).getBytes(UTF_8);
        document.attachment = Hibernate.getLobHelper().createBlob(("attachment " + id).getBytes(UTF_8));
        document.notes = Hibernate.getLobHelper().createClob("notes " + id);
        return document;
    }
}
