# Build the jar first: ./mvnw package -DskipTests
FROM eclipse-temurin:25-jre
# For the health check.
RUN apt-get update && apt-get install -y --no-install-recommends curl && rm -rf /var/lib/apt/lists/*
ENV LC_ALL=C.UTF-8
COPY --chmod=444 docker/run.sh /opt/run.sh
COPY --chmod=444 sample-app/target/ringshard-sample-app-*.jar /opt/shop.jar
USER 10001:10001
EXPOSE 8080
ENTRYPOINT ["sh", "/opt/run.sh", "/opt/shop.jar"]
