package dev.ringshard.rebalancer.dashboard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;
import org.openqa.selenium.By;
import org.openqa.selenium.WebDriverException;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.logging.LogEntry;
import org.openqa.selenium.logging.LogType;

/** Headless Chromium, used as a person would: each step waits until the page allows it. */
final class Browser implements AutoCloseable {

    final ChromeDriver driver;

    /** Skips the test where Chromium is not installed. */
    Browser() {
        ChromeOptions options = new ChromeOptions()
                .setBinary(onPath("chromium"))
                .addArguments(
                        "--headless",
                        "--window-size=1000,800",
                        "--force-prefers-reduced-motion",
                        "--disable-gpu",
                        "--disable-quic",
                        "--disable-dev-shm-usage",
                        "--no-first-run",
                        "--disable-background-networking",
                        "--disable-component-update",
                        "--disable-sync",
                        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        if ("root".equals(System.getProperty("user.name"))) {
            options.addArguments("--no-sandbox"); // Chromium does not start as root otherwise.
        }
        options.setCapability("goog:loggingPrefs", Map.of(LogType.BROWSER, "SEVERE"));
        driver = new ChromeDriver(
                new ChromeDriverService.Builder()
                        .usingDriverExecutable(onPath("chromedriver"))
                        .build(),
                options);
    }

    private static File onPath(String program) {
        return Stream.of(System.getenv("PATH").split(File.pathSeparator, -1))
                .map(folder -> Path.of(folder, program))
                .filter(Files::isExecutable)
                .findFirst()
                .map(Path::toFile)
                .orElseGet(() -> abort(program + " is not on the PATH"));
    }

    /** Clicks the button with that text or label, within what the selector finds. */
    void click(String within, String button) {
        By named = By.xpath(".//button[not(@disabled)][. = '%1$s' or @aria-label = '%1$s']".formatted(button));
        eventually(() ->
                driver.findElement(By.cssSelector(within)).findElement(named).click());
    }

    void type(String field, String text) {
        eventually(() -> {
            WebElement input = driver.findElement(By.name(field));
            input.clear();
            input.sendKeys(""); // It takes the focus. Pasting is much quicker than a key at a time.
            driver.executeCdpCommand("Input.insertText", Map.of("text", text));
        });
    }

    /** Waits until what the selector finds shows the parts in this order. Any run of white space is one space. */
    void sees(String selector, String... parts) {
        eventually(() -> assertThat(text(selector)).as(selector).containsSubsequence(parts));
    }

    void awaitCount(String selector, int expected) {
        eventually(() -> assertThat(driver.findElements(By.cssSelector(selector)))
                .as(selector)
                .hasSize(expected));
    }

    String text(String selector) {
        return String.valueOf(driver.executeScript("return document.querySelector(arguments[0])?.innerText", selector))
                .replaceAll("\\s+", " ");
    }

    /** Returns the script errors and policy violations since the last call. An HTTP error status is neither. */
    List<String> errors() {
        return driver.manage().logs().get(LogType.BROWSER).getAll().stream()
                .map(LogEntry::getMessage)
                .filter(message -> !message.contains("Failed to load resource"))
                .toList();
    }

    static void eventually(ThrowingRunnable step) {
        Awaitility.await()
                .atMost(Duration.ofSeconds(40))
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(50))
                .ignoreExceptionsInstanceOf(WebDriverException.class)
                .untilAsserted(step);
    }

    @Override
    public void close() {
        driver.quit();
    }
}
