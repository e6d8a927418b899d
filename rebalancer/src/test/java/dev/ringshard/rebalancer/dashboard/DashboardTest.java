package dev.ringshard.rebalancer.dashboard;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.Shards;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.rebalancer.Servers;
import dev.ringshard.rebalancer.actuator.WebApp;
import dev.ringshard.rebalancer.job.JobDesk;
import dev.ringshard.rebalancer.job.ShardDesk;
import dev.ringshard.testkit.Database;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.openqa.selenium.By;
import org.openqa.selenium.Cookie;
import org.springframework.jdbc.core.simple.JdbcClient;

/** The dashboard in Chromium, on one cluster that several kinds of process serve. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class DashboardTest {

    private static final String MARKUP = "<img src=x onerror=alert(1)>";

    private final Database home = Servers.shared().createDatabase();

    @AutoClose
    private Browser browser;

    @AutoClose
    private WebApp open;

    @AutoClose
    private WebApp service;

    @BeforeAll
    void start() {
        browser = new Browser();
        open = Hosts.open(home);
        service = Hosts.service(home);
        // It is there to be removed by another site, if that could be done.
        new ShardDesk(connector())
                .put("spare", Servers.shared().createDatabase().url(), 0.0);
    }

    @Test
    void anOperatorAddsAShardAndSteersItsRebalance() throws SQLException {
        new ShardDesk(connector()).put("home", null, 1.0);
        visitService();
        Shards shards = open.context().getBean(Shards.class);
        shards.run(
                MARKUP,
                () -> open.context()
                        .getBean(JdbcClient.class)
                        .sql("SELECT count(*) FROM customers")
                        .query()
                        .singleValue());
        browser.sees("#shard-home", "Up", "100.0%", "20,000");
        browser.sees("#routers", "<i>shop</i>", "v1");

        Database s1 = addShard();
        failAJob();
        cancelAJobThatWaits();
        finishAJob();

        browser.sees("#shard-s1", "Up", "75.0%", String.format(Locale.ROOT, "%,d", count(s1)));
        assertThat(count(home) + count(s1)).isEqualTo(20_000);
        browser.sees("#routers", "v2", "Current");
        browser.sees("#history", "Job 3", "Done", "75.0%", "Job 2", "Cancelled", "Job 1", "Failed", "large objects");
        browser.click("#keys", "Hottest");
        browser.sees("#keys", MARKUP, shards.shardOf(MARKUP));
        browser.click("#keys", "Largest");
        browser.awaitCount("#keys tbody tr", 20);
        findKeys(shards);

        browser.click("#shards", "Remove s1");
        browser.click("dialog", "Remove shard");
        browser.sees("#shard-s1", "Leaving");
        assertThat(browser.driver.findElements(By.cssSelector("main img, #routers i")))
                .isEmpty();
        assertThat(browser.errors()).isEmpty();
        assertThat(browser.driver.manage().getCookies()).isEmpty();
    }

    private Database addShard() {
        Database s1 = Servers.shared().createDatabase();
        browser.click("#shards", "Add shard");
        browser.type("name", " s1 ");
        browser.type("url", home.url());
        browser.type("weight", "3");
        browser.click("dialog", "Add shard");
        browser.sees("dialog [role=alert]", "same database as shard home");
        browser.type("url", s1.url());
        browser.click("dialog", "Add shard");
        browser.sees("#shard-s1", "Joining", "0.0%");
        return s1;
    }

    private void failAJob() {
        Browser.eventually(() ->
                assertThat(query("SELECT bool_and(ready) FROM ringshard.shard")).isEqualTo("t"));
        home.execute("ALTER TABLE customers ADD photo oid DEFAULT lo_creat(-1)");
        browser.click("#rebalance", "Preview plan");
        browser.sees("#plan", "large objects");
        browser.awaitCount("#plan button:disabled", 1);
        new JobDesk(connector()).start(null, null);
        browser.sees("#history", "Job 1", "Failed");
        home.execute("ALTER TABLE customers DROP photo");
    }

    private void cancelAJobThatWaits() throws SQLException {
        try (Connection writer = home.dataSource().getConnection();
                Statement statement = writer.createStatement()) {
            browser.click("#rebalance", "Preview plan");
            browser.sees("#plan", "Before", "After", "home 100.0% 25.0%", "s1 0.0% 75.0%", "Rows, about 15,000");
            writer.setAutoCommit(false);
            statement.execute("LOCK customers IN ROW EXCLUSIVE MODE");
            browser.click("#plan", "Start rebalance");
            browser.sees("#rebalance", "Job 2", "Waiting for the transaction of pid");
            browser.click("#rebalance", "Cancel…");
            browser.click("dialog", "Cancel job");
            browser.awaitCount("dialog", 0);
        }
        browser.sees("#outcome", "Job 2", "Cancelled");
    }

    private void finishAJob() {
        browser.type("maxMegabytesPerSecond", "0.1");
        browser.click("#rebalance", "Preview plan");
        browser.click("#plan", "Start rebalance");
        browser.sees("#rebalance", "Job 3", "Running", "About", " left", "0.1 MB/s", "home", "s1", "75.0%", "Copying");
        browser.sees("#ring figcaption", "75.0% is moving to s1");
        assertThat(drawnShares("#ring .owned")).isEqualTo(Map.of("home", 100L));
        assertThat(drawnShares("#ring .targets")).isEqualTo(Map.of("s1", 75L));

        browser.click("#rebalance", "Pause");
        browser.sees("#rebalance header", "Paused");
        browser.type("rate", "fast");
        browser.click("#rebalance", "Throttle");
        browser.sees("#rebalance [role=alert]", "not a number");
        browser.type("rate", "0");
        browser.click("#rebalance", "Throttle");
        browser.sees("#rebalance", "Paused", "Throttle None");
        browser.click("#rebalance", "Resume");
        browser.sees("#outcome", "Job 3", "Done");
        browser.awaitCount("#ring .targets path", 0);
        browser.awaitCount("#ring .owned path", 2);
        assertThat(drawnShares("#ring .owned")).isEqualTo(Map.of("home", 25L, "s1", 75L));
    }

    private void findKeys(Shards shards) {
        for (String key : List.of("..", " a/größe.json  50%+x&y=#;\\ ", MARKUP)) {
            browser.type("key", key);
            browser.click("#find", "Find");
            String token = query("SELECT hashtext('%s')".formatted(key));
            browser.sees("#find output", "is on", shards.shardOf(key), "token " + token);
            assertThat(browser.driver.findElement(By.cssSelector("#find code")).getDomProperty("textContent"))
                    .isEqualTo(key);
        }
    }

    /** Returns the percentage of a full turn that each shard's paths cover, by probing them as they are drawn. */
    private Object drawnShares(String group) {
        return browser.driver.executeScript("""
                const radius = arguments[0].endsWith('targets') ? 185 : 150;
                const points = Array.from({length: 100}, (_, i) => (i + 0.5) * Math.PI / 50)
                    .map((angle) => new DOMPoint(radius * Math.sin(angle), -radius * Math.cos(angle)));
                return Object.fromEntries([...document.querySelectorAll(`${arguments[0]} path`)]
                    .map((path) => [path.dataset.shard, points.filter((point) => path.isPointInFill(point)).length]));
                """, group);
    }

    @Test
    void aRingOf16384RangesIsLaidOutInFewArcsThatKeepItsShares() {
        visitService();
        Object measured = browser.driver.executeScript("""
                const { layOut, piecesOf, afterMoves } = await import('./ringshard/arcs.js');
                const slots = Array.from({length: 16384}, (_, i) => ({from: (i - 8192) * 2 ** 18, to: (i - 8191) * 2 ** 18 - 1}));
                const shards = Array.from({length: 128}, (_, s) => ({name: `s${s}`, ranges: slots.filter((_, i) => i % 128 === s)}));
                const halves = shards[5].ranges.map(({from, to}) => ({from: from + 2 ** 17, to}));
                const pieces = piecesOf({shards}, [{from: 's5', to: 's9', ranges: halves}]);
                const slotsIn = ({arcs}, test) => arcs.filter(test).reduce((sum, arc) => sum + 16384 * (arc.end - arc.start), 0);
                const [before, after] = [pieces, afterMoves(pieces)].map((each) => layOut(each, 'shard'));
                return [before.arcs.length, after.arcs.length, layOut(pieces, 'token').arcs.length,
                    slotsIn(before, (arc) => arc.target === 's9'), slotsIn(after, (arc) => arc.shard === 's9')];
                """);

        assertThat(measured).isEqualTo(List.of(129L, 128L, 480L, 64L, 192L));
    }

    @Test
    void anotherSiteCannotUseTheServicesLogin() throws IOException {
        visitService();

        assertThat(postsOfAnotherSite(service, "/actuator", "/ringshard"))
                .hasSize(15)
                .containsOnly(new Hosts.Post(403, true));
    }

    @Test
    void anApplicationWithoutSecurityServesItUnderItsOwnPathsAndOnlyToItself() throws IOException {
        visit(Hosts.url(open, "/shop/ringshard/"));
        reweighHome("2");

        // Spring refuses all but the two in JSON, which the CORS filter lets through, and the form with a hidden
        // DELETE.
        assertThat(postsOfAnotherSite(open, "/shop/ops", "/shop/ringshard"))
                .extracting(Hosts.Post::status)
                .hasSize(17)
                .filteredOn(status -> status != 415)
                .hasSize(3)
                .startsWith(403, 403)
                .isSubsetOf(400, 403);
    }

    @Test
    void itWorksUnderAnApplicationsOwnSecurityOnTheManagementPort() throws IOException {
        try (WebApp secured = Hosts.secured(home)) {
            visit(Hosts.url(secured, "/admin/ringshard"));
            browser.type("username", Hosts.USER);
            browser.type("password", Hosts.PASSWORD);
            browser.click("form", "Sign in");
            browser.sees("#keys", "/admin/actuator/keys/hottest is forbidden", "SecurityFilterChain");
            reweighHome("3");
            assertThat(postsOfAnotherSite(secured, "/admin/actuator", "/admin/ringshard"))
                    .hasSize(15)
                    .containsOnly(new Hosts.Post(403, true));

            browser.driver.get(Hosts.url(secured, "/admin/ringshard"));
            chooseStyle("spa");
            reweighHome("4");
            chooseStyle("cookie");
            reweighHome("5");
            browser.driver.get(Hosts.url(secured, "/admin/ringshard/icon.svg"));
            chooseStyle("stateless");
            browser.driver.get(withLogin(Hosts.url(secured, "/admin/actuator/ring")));
            browser.driver.get(Hosts.url(secured, "/admin/ringshard"));
            reweighHome("6");

            browser.driver.manage().deleteAllCookies();
            browser.sees("#routers", "needs a login");
        }
    }

    @Test
    void itNamesTheSettingForWhatIsOffAndSaysWhenTheServerIsGone() {
        try (WebApp readOnly = Hosts.readOnly(home)) {
            visit(Hosts.url(readOnly, "/ringshard"));

            browser.sees("#ring", "Add ring to management.endpoints.web.exposure.include");
            browser.sees("#shards", "management.endpoint.shards.access=unrestricted", "home");
            browser.sees("#rebalance", "management.endpoint.rebalance.access=unrestricted");
            browser.sees("#keys", "management.endpoint.keys.show-values");
            browser.awaitCount(":is(#shards, #rebalance) button:enabled", 0);
            browser.sees("#status", "Live");
        }
        browser.sees("#status", "No answer");
        assertThat(browser.errors()).isEmpty();
    }

    /** Lets another site try all that it can, checks that nothing came of it, and returns the POSTs that arrived. */
    private List<Hosts.Post> postsOfAnotherSite(WebApp app, String actuator, String page) throws IOException {
        String state =
                "SELECT (SELECT count(*) FROM ringshard.job) || string_agg(name || weight || leaving, ',' ORDER BY name) FROM ringshard.shard";
        String before = query(state);
        String shards = app.equals(open) ? "/databases/all" : "/shards";
        try (OtherSite other = new OtherSite()) {
            browser.driver.get(other.url());
            Hosts.POSTS.clear();
            browser.driver.executeScript(
                    "return askForChanges(...arguments)",
                    Hosts.url(app, actuator + "/rebalance"),
                    Hosts.url(app, actuator + shards));
            browser.driver.executeScript("return inFrame((frame) => frame.src = arguments[0])", Hosts.url(app, page));
            assertThat(browser.errors()).anyMatch(message -> message.contains("frame-ancestors"));
        }
        assertThat(query(state)).isEqualTo(before);
        return List.copyOf(Hosts.POSTS);
    }

    private void reweighHome(String weight) {
        browser.click("#shards", "Reweigh home");
        browser.type("weight", weight);
        browser.click("dialog", "Save weight");
        browser.awaitCount("dialog", 0);
        assertThat(query("SELECT weight FROM ringshard.shard WHERE name = 'home'"))
                .isEqualTo(weight);
    }

    private void chooseStyle(String style) {
        browser.driver.manage().addCookie(new Cookie("style", style));
    }

    private void visitService() {
        visit(withLogin(Hosts.url(service, "/ringshard")));
        browser.sees("#status", "Live");
    }

    private void visit(String url) {
        browser.driver.get("about:blank");
        browser.driver.executeCdpCommand("Network.clearBrowserCookies", Map.of());
        browser.errors();
        browser.driver.get(url);
    }

    private static String withLogin(String url) {
        return url.replace("//", "//" + Hosts.USER + ":" + Hosts.PASSWORD + "@");
    }

    private Connector connector() {
        return open.context().getBean(Connector.class);
    }

    private String query(String sql) {
        return JdbcClient.create(home.dataSource()).sql(sql).query(String.class).single();
    }

    private static long count(Database shard) {
        return JdbcClient.create(shard.dataSource())
                .sql("SELECT count(*) FROM customers")
                .query(Long.class)
                .single();
    }
}
