<configuration>
  <include resource="org/springframework/boot/logging/logback/defaults.xml"/>
  <include resource="org/springframework/boot/logging/logback/console-appender.xml"/>
  <!-- The tests provoke SQL errors, and assert on the exceptions. -->
  <logger name="org.hibernate.orm.jdbc" level="OFF"/>
  <!-- Only the shop has mappers. -->
  <logger name="org.mybatis.spring.mapper" level="ERROR"/>
  <root level="WARN"><appender-ref ref="CONSOLE"/></root>
</configuration>
