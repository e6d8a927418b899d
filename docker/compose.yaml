# Three shards and a spare, the shop and the rebalancer. See docs/docker.md.
name: ringshard

x-shard: &shard
  build:
    context: ..
    dockerfile: docker/shard.Dockerfile
  # Transactions that write on several shards are prepared. One for each connection is always enough.
  command: [postgres, -c, max_connections=100, -c, max_prepared_transactions=100]
  shm_size: 256m
  environment:
    POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to a password for the superuser of the shards}
    SHOP_PASSWORD: &shop-password ${SHOP_PASSWORD:?Set SHOP_PASSWORD to a password for the database role of the shop}
  healthcheck:
    # Over TCP, which the image opens only after init.sql has run.
    test: [CMD, pg_isready, -q, -h, 127.0.0.1, -p, "5432", -U, shop, -d, shop]
    interval: 2s
    start_period: 1m
  restart: unless-stopped

x-home: &home
  SPRING_DATASOURCE_URL: jdbc:postgresql://home:5432/shop
  SPRING_DATASOURCE_USERNAME: shop
  SPRING_DATASOURCE_PASSWORD: *shop-password

x-java: &java
  healthcheck:
    test: [CMD, curl, -fsS, -o, /dev/null, "http://127.0.0.1:8080/actuator/health"]
    interval: 5s
    timeout: 3s
    start_period: 2m
  restart: unless-stopped

services:
  home:
    <<: *shard
    volumes: ["home:/var/lib/postgresql"]
  s1:
    <<: *shard
    volumes: ["s1:/var/lib/postgresql"]
  s2:
    <<: *shard
    volumes: ["s2:/var/lib/postgresql"]
  # The spare: no part of the cluster until you add it.
  s3:
    <<: *shard
    volumes: ["s3:/var/lib/postgresql"]

  shop:
    <<: *java
    build:
      context: ..
      dockerfile: docker/shop.Dockerfile
    environment:
      <<: *home
      RINGSHARD_SHARDS_S1_URL: jdbc:postgresql://s1:5432/shop
      RINGSHARD_SHARDS_S2_URL: jdbc:postgresql://s2:5432/shop
      # The shop's jar embeds a rebalancer. Here the jobs are left to the service.
      SPRING_AUTOCONFIGURE_EXCLUDE: dev.ringshard.rebalancer.actuator.RebalancerAutoConfiguration
    ports: ["127.0.0.1:${SHOP_PORT:-8080}:8080"]
    depends_on:
      home: { condition: service_healthy }
      s1: { condition: service_healthy }
      s2: { condition: service_healthy }

  rebalancer:
    <<: *java
    build:
      context: ..
      dockerfile: docker/rebalancer.Dockerfile
    environment:
      <<: *home
      SPRING_SECURITY_USER_NAME: ops
      # Without {noop}, a password that begins with a word in braces would be taken for a hash.
      SPRING_SECURITY_USER_PASSWORD: "{noop}${OPS_PASSWORD:?Set OPS_PASSWORD to a password for the user ops of the rebalancer}"
    ports: ["127.0.0.1:${REBALANCER_PORT:-8081}:8080"]
    depends_on:
      # The shop's first start makes the catalog.
      shop: { condition: service_healthy }

volumes:
  home:
  s1:
  s2:
  s3:
