#!/bin/sh
# Runs a jar with its passwords as they were typed. Spring would take a "${" in one for the start of a placeholder, and
# its own escape works only where a "}" follows. An empty placeholder between the two characters always does.
set -eu

literal() {
  printf %s "$1" | sed 's/[$]{/$${ringshard-nothing:}{/g'
}

if [ -n "${SPRING_DATASOURCE_PASSWORD-}" ]; then
  SPRING_DATASOURCE_PASSWORD=$(literal "$SPRING_DATASOURCE_PASSWORD")
fi
if [ -n "${SPRING_SECURITY_USER_PASSWORD-}" ]; then
  SPRING_SECURITY_USER_PASSWORD=$(literal "$SPRING_SECURITY_USER_PASSWORD")
fi

exec java -jar "$@"
