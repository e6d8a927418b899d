FROM postgres:18
COPY --chown=postgres docker/init.sql /docker-entrypoint-initdb.d/init.sql
USER postgres
