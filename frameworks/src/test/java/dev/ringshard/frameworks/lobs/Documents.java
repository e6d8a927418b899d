package dev.ringshard.frameworks.lobs;

import org.springframework.boot.autoconfigure.SpringBootApplication;

/** An application whose entity has large objects. */
@SpringBootApplication
class Documents {}
