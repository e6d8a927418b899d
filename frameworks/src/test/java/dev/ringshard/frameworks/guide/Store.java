package dev.ringshard.frameworks.guide;

import org.springframework.boot.autoconfigure.SpringBootApplication;

/** The application of docs/existing-application.md. */
@SpringBootApplication
class Store {}
