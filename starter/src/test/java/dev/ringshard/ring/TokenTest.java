package dev.ringshard.ring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.Cluster;
import dev.ringshard.testkit.Database;
import java.util.UUID;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.lifecycle.AfterContainer;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

class TokenTest {

    private static final Database DATABASE = Cluster.SERVER.createDatabase();
    private static final SingleConnectionDataSource SERVER =
            new SingleConnectionDataSource(DATABASE.url(), DATABASE.username(), DATABASE.password(), true);

    @AfterContainer
    static void disconnect() {
        SERVER.resetConnection();
    }

    @Property(seed = "1", tries = 500)
    void anIntegerKeyHasPostgresTokenInEveryWidth(@ForAll long key) {
        assertThat(KeyFamily.INTEGER.token(key)).isEqualTo(ask("hashint8(?)", key));
        assertThat(KeyFamily.INTEGER.token((int) key)).isEqualTo(ask(KeyFamily.INTEGER.tokenSql("?::int4"), (int) key));
        assertThat(KeyFamily.INTEGER.token((short) key))
                .isEqualTo(ask(KeyFamily.INTEGER.tokenSql("?::int2"), (short) key));
    }

    @Property(seed = "2", tries = 500)
    void aUuidKeyHasPostgresToken(@ForAll long high, @ForAll long low) {
        UUID key = new UUID(high, low);
        assertThat(KeyFamily.UUID.token(key)).isEqualTo(ask("uuid_hash(?)", key));
    }

    @Property(seed = "3", tries = 1000)
    void aTextKeyHasPostgresToken(@ForAll("texts") String key) {
        assertThat(KeyFamily.TEXT.token(key)).isEqualTo(ask("hashtext(?)", key));
    }

    @Provide
    Arbitrary<String> texts() {
        return Arbitraries.of(0x7f, 0xff, 0xffff, Character.MAX_CODE_POINT)
                .flatMap(highest -> Arbitraries.integers()
                        .between(1, highest)
                        .filter(c -> Character.getType(c) != Character.SURROGATE)
                        .map(Character::toString)
                        .list()
                        .ofMaxSize(60))
                .map(characters -> String.join("", characters));
    }

    private static int ask(String token, Object key) {
        return JdbcClient.create(SERVER)
                .sql("SELECT " + token)
                .param(key)
                .query(Integer.class)
                .single();
    }
}
