package dev.ringshard.rebalancer.actuator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ringshard.Shards;
import dev.ringshard.rebalancer.Servers;
import dev.ringshard.testkit.Database;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

/** The endpoints over HTTP, in an application that embeds the rebalancer. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class EndpointsTest {

    private final Database home = Servers.shared().createDatabase();

    @AutoClose
    private final WebApp app = WebApp.embedding(
            home,
            "management.endpoint.shards.access=unrestricted",
            "management.endpoint.keys.access=unrestricted",
            "management.endpoint.rebalance.access=unrestricted");

    @Test
    void writeOperationsAreOffUntilTheyAreAllowed() {
        try (WebApp byDefault = WebApp.embedding(home)) {
            assertThat(Stream.of("ring", "shards", "rebalance")
                            .map(path -> byDefault.get(path).status()))
                    .containsOnly(200);
            assertThat(List.of(
                            byDefault.post("keys", "{'key': 1, 'shard': 'home'}"),
                            byDefault.post("rebalance", "{}"),
                            byDefault.post("rebalance/1", "{'paused': true}"),
                            byDefault.delete("rebalance/1"),
                            byDefault.post("shards/home", "{'weight': 2}"),
                            byDefault.delete("shards/s1")))
                    .extracting(WebApp.Answer::status)
                    .containsExactly(405, 405, 405, 405, 404, 404);
        }
    }

    @Test
    void aShardIsRegisteredPreviewedFilledAndRemoved() {
        JsonNode registered = app.post(
                        "shards/s1",
                        "{'url': '%s', 'weight': 3}"
                                .formatted(Servers.shared().createDatabase().url()))
                .json();
        assertThat(registered.get("state").asString()).isEqualTo("JOINING");
        assertThat(registered.get("share").asDouble()).isZero();

        JsonNode plan = app.post("rebalance", "{'dryRun': true, 'placement': 'balanced'}")
                .json();
        assertThat(plan.propertyNames()).containsExactlyInAnyOrder("moves", "problems");
        assertThat(plan.get("problems")).isEmpty();
        assertThat(plan.at("/moves/0/estimatedRows").asInt()).isEqualTo(75);
        assertThat(plan.at("/moves/0/estimatedBytes").asInt()).isPositive();
        assertThat(plan.at("/moves/0").has("ranges")).isFalse();
        JsonNode planned =
                app.post("rebalance", "{'dryRun': true, 'ranges': true}").json().at("/moves/0/ranges");
        assertComparison();
        assertThat(app.get("rebalance").json()).isEmpty();

        JsonNode cancelled = steerAndCancel();
        JsonNode done = app.awaitEnd(app.post("rebalance", "{}").json());
        assertThat(done.propertyNames())
                .contains(
                        "id", "state", "percent", "rowsCopied", "bytesCopied", "longestPauseMillis", "error", "moves");
        assertThat(Stream.of("/state", "/percent", "/moves/0/from", "/moves/0/to", "/moves/0/share", "/moves/0/state")
                        .map(field -> done.at(field).asString()))
                .containsExactly("DONE", "100.0", "home", "s1", "0.75", "DONE");
        assertThat(done.get("longestPauseMillis").asDouble()).isPositive();
        assertThat(app.get("rebalance").json().findValues("id")).containsExactly(done.get("id"), cancelled.get("id"));
        assertThat(app.get("rebalance?limit=1").json()).containsExactly(done);
        assertThat(app.get("rebalance/" + done.get("id") + "?ranges=true")
                        .json()
                        .at("/moves/0/ranges"))
                .isNotEmpty()
                .isEqualTo(planned)
                .isEqualTo(app.get("ring").json().at("/shards/1/ranges"));
        assertRingAndShardsShow(done.get("rowsCopied").asInt());
        app.post("shards/s1", "{'url': '%s'}".formatted(home.url())).assertError(400, "same database as shard home");

        assertThat(app.delete("shards/s1").json().get("state").asString()).isEqualTo("LEAVING");
        app.awaitEnd(app.post("rebalance", "").json());
        assertThat(app.get("shards").json().findValuesAsString("rows")).containsExactly("100");
    }

    private void assertComparison() {
        JsonNode all = app.post("rebalance", "{'dryRun': true, 'placement': 'all', 'vnodes': 1}")
                .json();
        assertThat(all.get("current").asString()).isEqualTo("balanced");
        JsonNode rows = all.get("placements");
        assertThat(String.join(" ", rows.findValuesAsString("placement")))
                .isEqualTo("hash-mod-n balanced hashed rendezvous jump maglev anchor multi-probe slots bounded-load");
        assertThat(Stream.of("/0/moved", "/0/fullest", "/1/moved", "/1/fullest", "/1/ranges")
                        .map(field -> rows.at(field).asDouble()))
                .containsExactly(0.5, 2.0, 0.75, 1.0, 2.0);
        assertThat(rows.at("/1/loadMoved").asDouble()).isBetween(0.6, 0.9);
        assertThat(rows.at("/2/ranges").asInt()).isBetween(2, 3);
        assertThat(rows.at("/4/problem").asString()).contains("cannot honour weights");
        assertThat(rows.at("/9/fullestByLoad").asDouble()).isLessThanOrEqualTo(1.05);
    }

    /** The cancel also takes back the choice of the placement. */
    private JsonNode steerAndCancel() {
        JsonNode job = app.post("rebalance", "{'maxMegabytesPerSecond': 0.00001, 'placement': 'maglev'}")
                .json();
        String path = "rebalance/" + job.get("id");
        assertThat(job.get("state").asString()).isEqualTo("RUNNING");
        app.post("rebalance", "{}").assertError(409, "Job " + job.get("id") + " is still running");
        assertThat(app.post(path, "{'paused': true}").json().get("state").asString())
                .isEqualTo("PAUSED");
        assertThat(app.post(path, "{'maxMegabytesPerSecond': 2.5}")
                        .json()
                        .get("maxMegabytesPerSecond")
                        .asDouble())
                .isEqualTo(2.5);
        app.delete(path).json();
        assertThat(app.awaitEnd(job).get("state").asString()).isEqualTo("CANCELLED");
        app.post(path, "{'paused': false}").assertError(409, "has ended");
        return job;
    }

    private void assertRingAndShardsShow(int movedRows) {
        JsonNode ring = app.get("ring").json();
        assertThat(ring.get("version").asInt()).isEqualTo(2);
        assertThat(ring.at("/shards/1").propertyNames())
                .containsExactlyInAnyOrder("name", "weight", "share", "state", "ranges");
        assertThat(ring.at("/shards/1/ranges/0").propertyNames()).containsExactlyInAnyOrder("from", "to");
        assertThat(ring.findValues("from").stream().map(JsonNode::asInt)).contains(Integer.MIN_VALUE);
        assertThat(ring.findValues("to").stream().map(JsonNode::asInt)).contains(Integer.MAX_VALUE);

        await().untilAsserted(
                        () -> assertThat(app.get("ring?show=routers").json().findValuesAsString("ringVersion"))
                                .containsExactly("2"));

        JsonNode key = app.get("ring/42").json();
        assertThat(app.get("ring?key=42").json()).isEqualTo(key);
        assertThat(key.propertyNames()).containsExactlyInAnyOrder("key", "token", "shard");
        assertThat(key.get("token").asInt()).isEqualTo(1509752520);
        assertThat(key.get("shard").asString())
                .isEqualTo(app.context().getBean(Shards.class).shardOf(42));

        JsonNode shards = app.get("shards").json();
        assertThat(shards.findValuesAsString("health")).containsExactly("UP", "UP");
        assertThat(shards.findValues("rows").stream().map(JsonNode::asInt)).containsExactly(100 - movedRows, movedRows);
        assertThat(shards.at("/1/size").asInt()).isPositive();
    }

    /** URL stands for that of the test's own database. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            rebalance             | {'dry_run': true}                              | 400 | unknown field 'dry_run'
            rebalance             | {'dryrun': true}                               | 400 | Use only: dryRun, placement
            rebalance?dry-run=1   | {}                                             | 400 | unknown field 'dry-run'
            rebalance             | {'dryRun': 'yes'}                              | 400 | dryRun is neither
            rebalance             | {'dryRun': [true]}                             | 400 | not a JSON object
            rebalance             | {dryRun: true}                                 | 400 | not a JSON object
            rebalance             | {'placement': 'best'}                          | 400 | placement is unknown
            rebalance             | {'placement': 'all'}                           | 400 | Only a dry run
            rebalance             | {'epsilon': 0.1}                               | 400 | and the placement is balanced
            rebalance             | {'placement': 'bounded-load', 'epsilon': 0}    | 400 | epsilon is 0
            rebalance             | {'placement': 'bounded-load', 'by': 'rows'}    | 400 | neither bytes nor traffic
            rebalance             | {'placement': 'hashed', 'vnodes': 1.5}         | 400 | not a whole number
            rebalance             | {'placement': 'hashed', 'vnodes': 0}           | 400 | vnodes is 0
            rebalance             | {'placement': 'slots', 'slots': '0-9'}         | 400 | cannot be read
            rebalance             | {'caller': 'ops'}                              | 400 | unknown field 'caller'
            keys                  | {'key': 1}                                     | 400 | either a shard or release
            keys                  | {'key': 1, 'shard': 'home', 'release': true}   | 400 | either a shard or release
            keys                  | {'key': 1, 'shard': 'home', 'dryRun': true}    | 400 | unknown field 'dryRun'
            keys                  | {'key': [1], 'shard': 'home'}                  | 400 | not a JSON object
            keys                  | {'key': 'apple', 'shard': 'home'}              | 400 | integer
            keys                  | {'key': 1, 'shard': 's9'}                      | 400 | No shard has that name
            keys                  | {'key': 1, 'release': true}                    | 404 | not pinned
            rebalance             | {'maxMegabytesPerSecond': -1}                  | 400 | maxMegabytesPerSecond is -1
            rebalance             | {'maxMegabytesPerSecond': -1, 'dryRun': true}  | 400 | maxMegabytesPerSecond is -1
            rebalance             | {'maxMegabytesPerSecond': 'NaN'}               | 400 | not a number
            rebalance             | {'dryRun': null}                               | 400 | dryRun is null
            rebalance             | {'dryRun': ''}                                 | 400 | dryRun is empty
            rebalance?dryRun      | {}                                             | 400 | dryRun is empty
            rebalance             | {'dryRun': 0}                                  | 400 | dryRun is neither
            rebalance             | {'dryRun': true, 'dryRun': false}              | 400 | each field once
            rebalance             | {} {'dryRun': true}                            | 400 | not a JSON object
            rebalance             | null                                           | 400 | not a JSON object
            rebalance             | {'maxMegabytesPerSecond': null}                | 400 | maxMegabytesPerSecond is null
            rebalance             | {'placement': ' '}                             | 400 | placement is empty
            keys                  | {'key': 1, 'shard': null, 'release': true}     | 400 | shard is null
            shards/home           | {'weight': 1, 'standbys': null}                | 400 | standbys is null
            shards/home           | {'standbys': ['']}                             | 400 | not a JSON object
            rebalance/1           | {'skipStandbys': 'all'}                        | 400 | skipStandbys is not
            rebalance/999         | {'skipStandbys': 's1/slot/a s1/slot/b'}        | 404 | No job
            rebalance/1           | {}                                             | 400 | neither paused
            rebalance/1           | {'pause': true}                                | 400 | unknown field 'pause'
            rebalance/999         | {'paused': true}                               | 404 | No job
            shards/s9             | {}                                             | 400 | neither a url nor a weight
            shards/s9             | {'weight': 1}                                  | 400 | has no url
            shards/s9             | {'url': 'URL', 'wieght': 2}                    | 400 | unknown field 'wieght'
            shards/s9             | {'url': 'URL', 'password': 'x'}                | 400 | unknown field 'password'
            shards/home           | {'weight': -1}                                 | 400 | weight -1
            shards/home           | {'weight': 1e999}                              | 400 | weight Infinity
            shards/_s             | {'url': 'URL'}                                 | 400 | name is not valid
            shards/s9             | {'url': 'URL'}                                 | 400 | same database as shard home
            shards/s9             | {'url': 'URL_missing'}                         | 400 | does not exist
            shards/s9             | {'url': 'jdbc:h2:mem:shop'}                    | 400 | not a PostgreSQL JDBC URL
            shards/s9             | {'url': 'URL?password=x'}                      | 400 | never stores credentials
            shards/s9             | {'url': 'URL;password=x'}                      | 400 | not a PostgreSQL JDBC URL
            shards/s9             | {'url': 'URL?socketFactory=no.Such'}           | 400 | 'socketFactory' is not allowed
            shards/s9             | {'url': 'URL?ssl=true&sslkey=no-such-file'}    | 400 | 'sslkey' is not allowed
            shards/s9             | {'url': 'URL?%73ocketFactory=no.Such'}         | 400 | is not allowed
            """)
    void aBadRequestNamesItsCauseAndChangesNothing(String path, String body, int status, String cause) {
        List<WebApp.Answer> before = List.of(app.get("rebalance"), app.get("ring"));

        app.post(path, body.replace("URL", home.url())).assertError(status, cause);

        assertThat(List.of(app.get("rebalance"), app.get("ring"))).isEqualTo(before);
    }

    @Test
    void whatIsMissingOrCannotBeRemovedIsNamed() {
        app.get("rebalance/999").assertError(404, "No job");
        app.delete("rebalance/latest").assertError(404, "No job");
        app.delete("shards/s9").assertError(404, "No shard");
        app.delete("shards/home").assertError(400, "set its weight to 0");
        app.delete("shards/s1?dryRun=true").assertError(400, "unknown field 'dryRun'");
        app.get("ring/apple").assertError(400, "integer");
        app.get("ring?key=a%2Fb").assertError(400, "integer");
        app.get("ring?show=all").assertError(400, "show=routers");
        app.get("rebalance?limit=0").assertError(400, "limit is 0");
        app.get("rebalance/1?ranges=some").assertError(400, "ranges is neither");
    }

    @Test
    void keysAreNotShownWhereNoOneHasToLogIn() {
        app.get("keys").assertError(403, "only to an authenticated user");
        app.get("keys/largest").assertError(403, "only to an authenticated user");
    }

    @Test
    void onlyTheOwnOriginAndThoseThatTheActuatorTrustsMayChangeAnything() {
        String dryRun = "{'dryRun': true}";
        String own = app.origin();
        WebApp foreign = app.with("Origin", "https://other.example");

        foreign.post("rebalance", dryRun).assertError(403, "another origin");
        app.with("Origin", "null").post("rebalance", dryRun).assertError(403, "another origin");
        app.with("Sec-Fetch-Site", "same-site").delete("shards/s9").assertError(403, "another origin");
        app.with("Origin", own).post("rebalance", dryRun).json();
        // Behind a proxy, the page's origin is not the server's.
        foreign.with("Sec-Fetch-Site", "same-origin").post("rebalance", dryRun).json();
        try (WebApp trusting = WebApp.embedding(
                home,
                "management.endpoint.rebalance.access=unrestricted",
                "management.endpoints.web.cors.allowed-origins=https://other.example",
                "management.endpoints.web.cors.allowed-methods=POST")) {
            trusting.with("Origin", "https://other.example")
                    .post("rebalance", dryRun)
                    .json();
        }
    }

    @Test
    void aFormCannotStartAJob() {
        WebApp form = app.with("Content-Type", "application/x-www-form-urlencoded");

        assertThat(List.of(form.post("rebalance", ""), form.post("rebalance", "{'dryRun': true}")))
                .extracting(WebApp.Answer::status)
                .containsOnly(415);
    }
}
