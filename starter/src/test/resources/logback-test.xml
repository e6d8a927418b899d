<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%d{mm:ss.SSS} %-5level %logger{0}: %msg%n</pattern></encoder>
  </appender>
  <logger name="dev.ringshard" level="${ringshard.log:-WARN}"/>
  <!-- Tests assert on refused starts themselves. -->
  <logger name="org.springframework.boot.diagnostics" level="OFF"/>
  <logger name="org.springframework.boot.SpringApplication" level="OFF"/>
  <root level="ERROR"><appender-ref ref="out"/></root>
</configuration>
