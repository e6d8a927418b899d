package dev.ringshard.demo;

import dev.ringshard.shop.ShopApplication;
import dev.ringshard.testkit.Database;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.http.client.SimpleClientHttpRequestFactory;
import org.springframework.web.client.RestClient;

/** The unchanged shop, in this JVM, on a free port of the loopback address. */
final class RunningShop implements AutoCloseable {

    private final ConfigurableApplicationContext context;

    private RunningShop(ConfigurableApplicationContext context) {
        this.context = context;
    }

    static RunningShop on(Map<String, Database> shards) {
        Database home = shards.get("home");
        // Arguments outrank the environment, where SPRING_DATASOURCE_URL may name a database that matters.
        List<String> arguments = new ArrayList<>(List.of(
                "--spring.datasource.url=" + home.url(),
                "--spring.datasource.username=" + home.username(),
                "--spring.datasource.password=" + home.password(),
                "--server.address=127.0.0.1",
                "--server.port=0",
                "--management.endpoint.shards.access=unrestricted",
                "--management.endpoint.rebalance.access=unrestricted",
                "--management.endpoint.keys.show-values=always",
                "--spring.main.banner-mode=off",
                "--logging.level.root=warn"));
        shards.forEach((name, database) -> {
            if (!name.equals("home")) {
                arguments.add("--ringshard.shards." + name + ".url=" + database.url());
            }
        });
        return new RunningShop(SpringApplication.run(ShopApplication.class, arguments.toArray(String[]::new)));
    }

    String url() {
        return "http://127.0.0.1:" + context.getEnvironment().getRequiredProperty("local.server.port");
    }

    RestClient http() {
        SimpleClientHttpRequestFactory requests = new SimpleClientHttpRequestFactory();
        requests.setReadTimeout(Duration.ofSeconds(30));
        return RestClient.builder().baseUrl(url()).requestFactory(requests).build();
    }

    <T> T bean(Class<T> type) {
        return context.getBean(type);
    }

    @Override
    public void close() {
        context.close();
    }
}
