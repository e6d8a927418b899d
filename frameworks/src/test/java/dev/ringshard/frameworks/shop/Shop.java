package dev.ringshard.frameworks.shop;

import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.scheduling.annotation.EnableAsync;

/** One application on every framework at once, so that the tests share a context. */
@SpringBootApplication
@EnableAsync
class Shop {}
