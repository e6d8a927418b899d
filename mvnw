#!/bin/sh
# Runs the installed Maven if it is 3.10 or newer, and otherwise one fetched from Apache, once.
# MVNW_URL names another place that has the same archive.
set -eu

version=3.10.3
sha512=7d3df2acfb4fd2a6e0e2bd19509e336484cc7c205e6c26bdba4cf5656a6513ee64d97e8de0350eb484b8e905c9b4b0058b9a14086293fed788599b593a3c16ff
url=${MVNW_URL:-https://archive.apache.org/dist/maven/maven-3/$version/binaries/apache-maven-$version-bin.tar.gz}
cache=${MAVEN_USER_HOME:-$HOME/.m2}/wrapper
maven=$cache/apache-maven-$version

installed_is_recent() {
  # shellcheck disable=SC2046 # split into major, minor and patch
  set -- $(mvn -B --version 2>/dev/null | sed -n 's/.*Apache Maven \([0-9]*\)\.\([0-9]*\)\.\([0-9]*\).*/\1 \2 \3/p')
  [ $# -eq 3 ] && [ $(($1 * 10000 + $2 * 100 + $3)) -ge 31000 ]
}

fetch() (
  mkdir -p "$cache"
  work=$(mktemp -d "$cache/download-XXXXXXXX")
  trap 'rm -rf "$work"' EXIT
  echo "Fetching Maven $version from $url" >&2
  # Java does the download, because a JDK is all that the machine has to have.
  "${JAVA_HOME:+$JAVA_HOME/bin/}java" "$(dirname "$0")/.mvn/wrapper/Download.java" "$url" "$sha512" "$work/maven.tar.gz"
  tar -xzf "$work/maven.tar.gz" -C "$work"
  # Moved into place whole, so that an interrupted run leaves no half of a Maven.
  [ -d "$maven" ] || mv "$work/apache-maven-$version" "$cache"
)

if installed_is_recent; then
  exec mvn "$@"
fi
[ -d "$maven" ] || fetch
exec "$maven/bin/mvn" "$@"
