# Owns one temporary folder and the PostgreSQL server in it. Reads a command a line, and answers each with a line.
# Standard input ends when the JVM does, however it dies, so the clean-up at the bottom needs no shutdown hook.
trap '' HUP INT TERM PIPE
dir=$(mktemp -d "$1/ringshard-testkit-XXXXXXXX") && cd "$dir" || exit 1
exec 2>>log
echo "$dir"

pid=
frozen=
while IFS=' ' read -r command argument; do
  case $command in
    binaries)
      bin=$argument
      echo ok
      ;;
    init)
      printf '%s\n' "$argument" >password
      "$bin/initdb" --pgdata=data --username=postgres --pwfile=password --auth=scram-sha-256 \
        --encoding=UTF8 --locale=C --no-sync --no-instructions </dev/null >&2 && echo ok || echo failed
      rm password
      ;;
    copy)
      # A base backup: files may change or vanish meanwhile, and the WAL comes by streaming.
      mkdir -m 700 data data/pg_wal
      for file in "$argument"/*; do
        case ${file##*/} in
          pg_wal | postmaster.*) ;;
          *) cp -R "$file" data ;;
        esac
      done
      touch data/standby.signal data/backup_label
      echo ok
      ;;
    restore)
      # The lock file stays, since it names the shared memory of the killed server.
      cp -Rp "$argument" restored && rm -f restored/standby.signal restored/postmaster.pid &&
        mv data/postmaster.pid restored && rm -rf data && mv restored data && echo ok || echo failed
      ;;
    start)
      : >log
      "$bin/postgres" -D "$dir/data" -p "$argument" </dev/null >&2 &
      pid=$!
      echo "$pid"
      ;;
    poll)
      # Waiting for sleep also reaps a server that has ended.
      sleep 0.02
      if kill -0 "$pid" 2>/dev/null; then echo running; else pid= && echo ended; fi
      ;;
    freeze)
      kill -STOP "$pid"
      echo ok
      ;;
    freeze-children)
      frozen=$argument
      kill -STOP $frozen
      echo ok
      ;;
    thaw)
      kill -CONT $frozen "$pid"
      frozen=
      echo ok
      ;;
    kill)
      kill -KILL "$pid"
      wait "$pid"
      pid=
      frozen=
      echo ok
      ;;
  esac
done

[ -n "$frozen" ] && kill -CONT $frozen
# Repeated, because a server that has only just been forked still ignores SIGQUIT.
while [ -n "$pid" ] && kill -QUIT "$pid" && kill -CONT "$pid"; do sleep 0.02; done
# A killed server leaves its System V segment behind, and names it in its lock file.
if [ -f data/postmaster.pid ]; then
  set -- $(sed -n 7p data/postmaster.pid)
  ipcrm -m "$2"
fi
cd / && rm -rf "$dir"
